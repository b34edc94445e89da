# Shiin's launcher: `confine [run] TOKEN [WORD...]` runs the command that the daemon has allowed under that token,
# inside the sandbox that the daemon describes. It decides nothing, and whatever goes wrong runs nothing and exits 126.
# Like the shim, it loads no module. The daemon installs it as runtime/confine, after the files that it builds on.
#
# It is three processes. The first stays outside, and passes on signals and the exit status. The second makes the
# mounts or joins kept ones, and stays as the command's parent inside the space. The third gives up every privilege
# and becomes the command.

sub fill_dev {
  my $folder = add_devices(qw(full tty));
  make_folder("$WORK/root/dev/$_") for qw(shm pts);
  put(new_filesystem('tmpfs'), '/dev/shm');
  put(new_filesystem('devpts', ptmxmode => '0666', mode => '620'), '/dev/pts');
  my %links = (ptmx => 'pts/ptmx', fd => '/proc/self/fd', stdin => 'fd/0', stdout => 'fd/1', stderr => 'fd/2');
  symlink $links{$_}, "$WORK/root/dev/$_" or die "/dev/$_: $!\n" for keys %links;
  must(set_flags($folder, $READ_ONLY, 0), 'restricting /dev');
}

# These parts of /proc change the whole machine, and the kernel lets root's user id write them with no privilege.
sub add_processes {
  put(new_filesystem('proc'), '/proc');
  for my $path (map { "/proc/$_" } qw(sys sysrq-trigger irq bus)) {
    my $file = reach($root, ".$path");
    put(copy_of(must($file, $path), $READ_ONLY), $path) unless is_absent($file);
  }
}

sub make_mounts {
  assemble(@_);
  fill_dev();
  add_processes();
  chdir "$WORK/root" or die "the root: $!\n";
  must(sys($SYSCALL{pivot_root}, '.', '.'), 'changing the root');
  must(sys($SYSCALL{umount2}, '.', 2), 'detaching the old root');    # MNT_DETACH
  chdir '/';
}

# When a namespace ends, the kernel takes its mounts apart, unless they are locked. A folder that a command had handed
# to a background job would then lose its masks. A copy made under another user namespace is locked, so this moves to one.
sub lock_mounts {
  my ($users) = @_;
  pipe my $copied, my $tell or die "pipe: $!\n";
  my $copier = start(sub {
    must(sys($SYSCALL{setns}, fileno $users, 0), 'joining its user namespace');
    must(sys($SYSCALL{unshare}, $NEW_MOUNTS), 'locking its mounts');
    syswrite $tell, '.';
    sleep 60;
    quit(126);
  });
  close $tell;
  sysread $copied, my $byte, 1 or die "its mounts could not be locked\n";
  enter($copier, 'mnt');
  kill 'KILL', $copier;
  wait_for($copier);
}

# Joins the mounts that an earlier command has left, unless the disk has changed under one of them since.
sub join_mounts {
  my ($kept, $table, @steps) = @_;
  must(sys($SYSCALL{setns}, fileno $kept, $NEW_MOUNTS), 'joining its mounts');
  open my $listed, '<', '/proc/self/mountinfo' or return;
  join('', <$listed>) eq $table or return;
  $root = reach($AT_FDCWD, '/');
  while (my ($step, $path, $value) = splice @steps, 0, 4) {
    if ($step eq 'overlay') { refresh(must(reach($root, ".$path"), $path), $path) }
    elsif ($step eq 'link' || $step eq 'folder') { $STEPS{$step}->($path, $value) }
  }
  1;
}

# In a user namespace of its own the command can neither change its mounts nor look into another command's processes.
sub drop_privileges {
  my ($users, $filter) = @_;
  must(sys($SYSCALL{setns}, fileno $users, 0x10000000), 'joining its user namespace');
  my $capability = 0;
  $capability++ while sys($SYSCALL{prctl}, 24, $capability, 0, 0, 0) == 0;    # PR_CAPBSET_DROP
  $! == $EINVAL && $capability or die "dropping capabilities: $!\n";
  must(sys($SYSCALL{capset}, pack('Li', 0x20080522, 0), "\0" x 24), 'dropping capabilities');
  must(sys($SYSCALL{prctl}, 38, 1, 0, 0, 0), 'refusing new privileges');    # PR_SET_NO_NEW_PRIVS
  must(sys($SYSCALL{prctl}, 22, 2, pack('QP', length($filter) / 8, $filter), 0, 0), 'filtering system calls');
}

# Perl's own exec refuses an ordinary PATH here. As a shell would, this gives a file with no `#!` line to sh.
sub execute {
  my ($variables, @command) = @_;
  unshift @command, '/usr/bin/env', '--' if $command[0] !~ m{/};
  $SIG{FPE} = 'DEFAULT';
  sys(436, 3, 0xffffffff, 4);    # close_range: the command inherits only its three streams.
  my $try = sub { my @words = @_; sys($SYSCALL{execve}, $words[0], pack('p*', @words, undef), pack('p*', @$variables, undef)) };
  $try->(@command);
  $try->('/bin/sh', @command) if $! == 8;    # ENOEXEC
  syswrite STDERR, "shiin: $command[0]: $!\n";
  exit($! == $ENOENT ? 127 : 126);
}

sub start { my $child = fork // die "fork: $!\n"; $child or $_[0]->(); $child }
sub wait_for { 1 until waitpid($_[0], 0) == $_[0]; status_of($?) }
sub quit { syscall $SYSCALL{exit_group}, 0 + $_[0] }

my ($verdict, @plan) = answer();
$verdict or die "the daemon did not answer\n";
$verdict eq 'run' or fail($plan[0]);
my ($init, $space, $users_file, $kept_file, $table, $cwd, $filter) = splice @plan, 0, 7;
my ($added, $dropped, $command, $steps) = map { my $count = shift @plan; [splice @plan, 0, $count] } 1 .. 4;

open my $users, '<', $users_file or die "its user namespace: $!\n";
my $kept;
open $kept, '<', $kept_file or die "its mounts: $!\n" if $kept_file;
enter($init, qw(user net ipc pid));
readlink('/proc/self/ns/net') eq $space or die "the workspace's namespaces have gone\n";
# The daemon knows this command's processes by this namespace, which none of them can leave.
must(sys($SYSCALL{unshare}, $NEW_UTS), 'making a UTS namespace');

my $child;
my @SIGNALS = qw(HUP INT QUIT TERM USR1 USR2 WINCH);
my %received;
# The command leads a session of its own. Its parent must live on to report how it ends.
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

sub go_inside {
  $SIG{$_} = 'DEFAULT' for @SIGNALS;
  setpgrp;
  my %variables = %ENV;
  delete @variables{ '', @$dropped };
  %variables = (%variables, @$added, PWD => $cwd);
  $0 = 'shiin';
  my $mask = umask 022;
  if (!$kept) { make_mounts(@$steps); lock_mounts($users) }
  elsif (!join_mounts($kept, $table, @$steps)) { syswrite TELL_STALE, '.'; quit(126) }
  close TELL_STALE;
  my $tag = words(readlink '/proc/self/ns/uts');
  request('shiin.launch.start', tag => $tag, mounts => words($kept ? 'joined' : 'made'));
  my $last = start(sub {
    must(sys($SYSCALL{setsid}), 'starting a session');
    drop_privileges($users, pack 'H*', $filter);
    umask $mask;
    my @variables = untainted(map { "$_=$variables{$_}" } keys %variables);
    my ($go, $why) = answer();
    $go eq 'run' or $why ? fail($why) : die "the daemon did not answer\n";
    chdir $cwd or die "$cwd: $!\n";
    execute(\@variables, @$command);
  });
  close DAEMON;
  quit(wait_for($last));
}

# Ctrl-Z. The kernel ignores that signal in a session with no terminal, so the command gets the one that always stops.
$SIG{TSTP} = sub { $forward->('STOP'); kill 'STOP', $$; $forward->('CONT') };
pipe STALE, TELL_STALE or die "pipe: $!\n";
$child = start(\&go_inside);
close TELL_STALE;
my $status = wait_for($child);
# From kept mounts that prove stale there is no way back to those of the outside, so another process makes new ones.
if (sysread STALE, my $byte, 1) {
  exit 126 if grep { $_ ne 'WINCH' } keys %received;
  undef $kept;
  $status = wait_for($child = start(\&go_inside));
}
my ($answered, $notice) = call('shiin.launch.end', status => words($status));
$notice = 'The daemon stopped, and its sandbox with it. Ask the person to run `shiin daemon start`.' unless $answered;
syswrite STDERR, "shiin: $notice\n" if $notice;
# A caller that sent a signal, such as a shell on Ctrl-C, must see the command die of it.
my $signal = { 129 => 'HUP', 130 => 'INT', 143 => 'TERM' }->{$status};
if ($received{$signal}) { $SIG{$signal} = 'DEFAULT'; kill $signal, $$ }
quit($status);
