# Shiin's launcher: runs one command that the daemon has allowed, inside the sandbox that the daemon describes.
# It decides nothing, and whatever goes wrong runs nothing and exits 126. Like the shim, it loads no module.
# The daemon installs it as runtime/confine, with sandbox.pl in front.
#
#   confine [run] TOKEN [WORD...]       runs the command that TOKEN stands for
#   confine --join PID PROGRAM [ARG...] for the daemon: runs a program in the network of a workspace's space
#   confine --cover PID INIT FROM PATH  for the daemon: mounts FROM over PATH, read-only, in the sandbox of process PID
#   confine --overlay INIT REAL OWN     for the daemon: mounts an overlay of REAL at OWN/merged, for a space's launches

# ---- The daemon's errands

if ($ARGV[0] eq '--join') {
  my (undef, $pid, @command) = untainted(@ARGV);
  enter($pid, qw(user net));
  exec { $command[0] } @command or die "$command[0]: $!\n";
}
if ($ARGV[0] eq '--cover') {
  my (undef, $pid, $init, $source, $path) = untainted(@ARGV);
  open my $mounts, '<', "/proc/$pid/ns/mnt" or exit;
  enter($init, 'user');
  must(sys($SYSCALL{setns}, fileno $mounts, 0), 'joining the sandbox');
  $root = reach($AT_FDCWD, '/');
  $STEPS{bind}->($path, $source, "");
  exit;
}
if ($ARGV[0] eq '--overlay') {
  my (undef, $init, $real, $own) = untainted(@ARGV);
  enter($init, 'user');
  must(sys($SYSCALL{unshare}, $NEW_MOUNTS), 'making a mount namespace');
  my %folders = (lowerdir => $real, upperdir => "$own/upper", workdir => "$own/work");
  $_ = '/proc/self/fd/' . must(reach($AT_FDCWD, $_), $_) for values %folders;
  # Without an index or inode numbers of its own, an overlay lets the real folder change under it.
  my $overlay = new_filesystem('overlay', %folders, userxattr => 0, index => 'off', xino => 'off');
  chmod 0700, "$own/work/work";    # The kernel leaves it closed even to its owner, who could then not delete it.
  enter($init, 'mnt');
  attach($overlay, reach($AT_FDCWD, "$own/merged"), $own);
  exit;
}

# ---- One command

unless (socket(DAEMON, 1, 1, 0) && connect(DAEMON, pack('SZ108', 1, $SOCKET))) {
  $! == 1 or fail('The daemon is not running, so nothing ran. Ask the person to run `shiin daemon start`.');    # EPERM
  fail("Shiin's sandbox cannot start inside your own, so nothing ran. Ask to run the command outside your own sandbox, "
    . 'or ask the person to run `shiin setup` and restart you.');
}
my ($verdict, @plan) = call(
  'shiin.launch',
  args => words(@ARGV),
  cwd => words(readlink '/proc/self/cwd'),
  env => words(map { "$_=$ENV{$_}" } keys %ENV),
);
$verdict or die "the daemon did not answer\n";
$verdict eq 'run' or fail($plan[0]);
my ($init, $space, $bubblewrap, $filter) = splice @plan, 0, 4;
my ($options, $dropped, $command, $steps) = map { my $count = shift @plan; [splice @plan, 0, $count] } 1 .. 4;

enter($init, qw(user net ipc pid));
readlink('/proc/self/ns/net') eq $space or die "the workspace's namespaces have gone\n";
# The daemon knows this command's processes by this namespace, which none of them can leave.
must(sys($SYSCALL{unshare}, $NEW_UTS), 'making a UTS namespace');

my $child;
my @SIGNALS = qw(HUP INT QUIT TERM USR1 USR2 WINCH);
my %received;
# The command leads a session of its own, below bubblewrap, which must live on to report how it ends.
my $forward = sub {
  open my $children, '<', "/proc/$child/task/$child/children";
  my ($leader) = <$children> =~ /(\d+)/;
  $leader && kill($_[0], -$leader) or kill $_[0], $leader || $child;
};
$SIG{$_} = sub {
  $received{$_[0]} = 1;
  $child or $_[0] eq 'WINCH' ? return : exit 126;
  $forward->($_[0]);
} for @SIGNALS;

defined($child = fork) or die "fork: $!\n";
if (!$child) {
  $SIG{$_} = 'DEFAULT' for @SIGNALS;
  setpgrp;
  my $mask = umask 022;
  assemble(@$steps);
  my ($go, $why) = call('shiin.launch.start', tag => words(readlink '/proc/self/ns/uts'));
  $go eq 'run' or $why ? fail($why) : die "the daemon did not answer\n";
  sys(436, 3, 0xffffffff, 4);    # close_range: the command inherits only its three streams.
  delete @ENV{'PERL_BADLANG', @$dropped};
  # The variables go by file, so that none of them acts on bubblewrap itself.
  my @variables = map { ('--setenv', $_, $ENV{$_}) } grep { length } keys %ENV;
  my @options = (@variables, '--bind', "$WORK/root", '/', @$options, '--seccomp', inherited(pack 'H*', $filter));
  my $arguments = inherited(join '', map { "$_\0" } @options);
  umask $mask;
  %ENV = ();
  exec { $bubblewrap } 'bwrap', '--args', $arguments, '--', @$command or die "$bubblewrap: $!\n";
}

# Ctrl-Z. The kernel ignores that signal in a session with no terminal, so the command gets the one that always stops.
$SIG{TSTP} = sub { $forward->('STOP'); kill 'STOP', $$; $forward->('CONT') };
1 until waitpid($child, 0) == $child;
my $status = $? & 127 ? 128 + ($? & 127) : $? >> 8;
my ($answered, $notice) = call('shiin.launch.end', status => words($status));
$notice = 'The daemon stopped, and its sandbox with it. Ask the person to run `shiin daemon start`.' unless $answered;
syswrite STDERR, "shiin: $notice\n" if $notice;
# A caller that sent a signal, such as a shell on Ctrl-C, must see the command die of it.
my $signal = { 129 => 'HUP', 130 => 'INT', 143 => 'TERM' }->{$status};
if ($received{$signal}) { $SIG{$signal} = 'DEFAULT'; kill $signal, $$ }
exit $status;
