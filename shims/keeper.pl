# The keeper of a workspace's doors. It runs outside the sandbox, takes each stand-in's call with its three streams,
# and does what the daemon answers. It decides nothing. The daemon starts it in the folder of its socket, with
# daemon.pl, sandbox.pl and the values of %PROCESSOR in front, and it ends when the daemon lets go of it.
#
# A door program is traced. Each program that it starts is stopped before its first instruction, and the daemon says
# whether that may stay. If not, it runs elsewhere on the same streams, and the stopped process ends as that did.

my ($POKE, $CONTINUE, $SET_OPTIONS, $GET_REGISTERS, $SEIZE) = (4, 7, 0x4200, 0x4204, 0x4206);
my ($FOLLOW_ALL_AND_KILL_AT_EXIT, $STOP_AT_EXIT) = (2 | 4 | 8 | 0x10 | 0x100000, 0x40);
my ($EVENT_EXEC, $EVENT_EXIT, $ANY_CHILD, $EINTR, $NO_LINKS) = (4, 6, 0x40000000, 4, 0x200000);
my $MAX_CALL_BYTES = 1 << 20;

sub lists { my ($words, $count) = @_; map { my $size = shift @$words; [splice @$words, 0, $size] } 1 .. $count }
sub variables { map { split /=/, $_, 2 } @{ $_[0] } }
sub trace { sys($PROCESSOR{ptrace}, map { /\A\d+\z/ ? 0 + $_ : $_ } @_) }

sub take_streams {
  for my $number (0 .. 2) { must(sys($PROCESSOR{dup3}, $_[$number], $number, 0), 'taking a stream') }
  shut(@_);
}

# The call's words, after its streams have become this process's own.
sub receive {
  my ($size, $rights) = ("\0" x 4, "\0" x 32);
  my $part = pack 'PQ', $size, 4;
  sys($PROCESSOR{recvmsg}, fileno CALLER, pack('QQPQPQQ', 0, 0, $part, 1, $rights, 32, 0), 0x100) == 4 or exit;
  my ($length, $level, $type, @streams) = unpack 'Qiiiii', $rights;
  $length == 28 && $level == 1 && $type == 1 or exit;
  take_streams(@streams);
  ($size = unpack 'L', $size) <= $MAX_CALL_BYTES or fail('The arguments and variables are too long for a door.');
  my $words = '';
  sysread(CALLER, $words, $size - length $words, length $words) or exit while length $words < $size;
  unpack 'H*', $words;
}

# ---- Running what the daemon answers

# By process: what this call started outside, with the stopped process that it stands for; and the door's own, of
# which the first has 0 until it has loaded the door program.
my (%started, %traced);
# Those of the door's own whose work the daemon checks before their parent learns that they have ended.
my %watched;

sub start {
  my ($cwd, @plan) = @_;
  my ($env, $command) = lists(\@plan, 2);
  my ($program, @argv) = @$command;
  setpgrp;
  chdir $cwd or die "$cwd: $!\n";
  %ENV = variables($env);
  exec { $program } @argv or die "$program: $!\n";
}

# A door has no /proc, so no link leads to its variables or its open files.
sub build_door {
  umask 022;
  assemble(@_);
  must(set_flags(add_devices(), $READ_ONLY, 0), 'restricting /dev');
}

sub open_door {
  my ($cwd, $mask, @plan) = @_;
  my ($env, $command, $linkless) = lists(\@plan, 3);
  # A path that has lost its mount meanwhile lies in another of these. /dev shows that the kernel knows the flag.
  set_flags(reach($root, './dev'), $NO_LINKS, 0) if @$linkless;
  sys(442, reach($root, ".$_"), '', $AT_EMPTY_PATH, pack('QQQQ', $NO_LINKS, 0, 0, 0), 32) for @$linkless;
  chroot "$WORK/root" and chdir $cwd or die "$cwd: $!\n";
  # No new privileges, and none for root either once the program starts.
  must(sys($SYSCALL{prctl}, @$_, 0, 0, 0), 'dropping privileges') for [38, 1], [28, 3];
  sys(436, 3, 0xffffffff, 4);
  umask oct $mask;
  %ENV = variables($env);
  my ($program, @argv) = @$command;
  exec { $program } @argv or die "$program: $!\n";
}

sub spawn {
  my ($work) = @_;
  my $child = fork // die "fork: $!\n";
  return $child if $child;
  $SIG{$_} = 'DEFAULT' for qw(IO ALRM PIPE);
  close $_ for CALLER, DAEMON;
  $work->();
  exit 126;
}

sub drop_door { close $_ for @{ $_[0] }{qw(orders pid)} }

# Starts a process that makes a door's mounts, and then waits for its program. Without one, it ends in silence.
sub prepare_door {
  my ($init, $space, @steps) = @_;
  my $door = { plan => join("\0", @_), at => time };
  pipe my $orders, $door->{orders} and socketpair $door->{pid}, my $pid, 1, 1, 0 or die "pipe: $!\n";
  spawn(sub {
    drop_door($door);
    enter($init, qw(user net ipc pid));
    readlink('/proc/self/ns/net') eq $space or die "the workspace's namespaces have gone\n";
    must(sys($SYSCALL{unshare}, $NEW_UTS), 'making a UTS namespace');
    my $child = fork // die "fork: $!\n";
    if ($child) {
      close $_ for STDIN, STDOUT, STDERR;
      syswrite $pid, $child;
      sysread $pid, my $nothing, 1;    # Until it is traced, its number must not pass to another process.
      waitpid $child, 0;
      exit;
    }
    eval { local $SIG{__DIE__}; build_door(@steps) };
    my ($fault, $words) = ($@, '');
    1 while sysread $orders, $words, 1 << 16, length $words;
    length $words or exit;
    $fault ? die $fault : open_door(unpack '(Z*)*', $words);
  });
  $door;
}

# A door that was prepared serves only if it has just these mounts, and nobody was asked meanwhile. Gives its process.
sub run_at_door {
  my ($door, @plan) = @_;
  my ($mounts) = lists(\@plan, 1);
  unless ($door && $door->{plan} eq join("\0", @$mounts) && time - $door->{at} <= 1) {
    drop_door($door) if $door;
    $door = prepare_door(@$mounts);
  }
  sysread $door->{pid}, my $pid, 20 or exit 126;
  must(trace($SEIZE, $pid, 0, $FOLLOW_ALL_AND_KILL_AT_EXIT), 'tracing the door');
  $traced{$pid} = 0;
  print { $door->{orders} } pack '(Z*)*', @plan;
  drop_door($door);
  # The daemon learns of the process while that loads its program, which is stopped until then.
  my ($verdict, $why) = call('shiin.door.exec', pid => words($pid));
  $verdict eq 'stay' or fail($why // 'The daemon did not answer.');
  $pid;
}

# Makes a process that is stopped at its first instruction exit instead.
sub end_with {
  my ($pid, $status) = @_;
  my $registers = "\0" x 512;
  my $part = pack 'PQ', $registers, 512;
  my $is_native = syscall($PROCESSOR{ptrace}, $GET_REGISTERS, 0 + $pid, 1, $part) == 0
    && unpack('x8Q', $part) == $PROCESSOR{registers};
  my $at = (unpack 'Q*', $registers)[ $PROCESSOR{counter} ];
  my ($first, $second) = unpack 'QQ', pack 'H*', $PROCESSOR{exit};
  $is_native
    && trace($POKE, $pid, $at, $first | $status << $PROCESSOR{status}) == 0
    && trace($POKE, $pid, $at + 8, $second) == 0
    && trace($CONTINUE, $pid, 0, 0) == 0
    or kill 'KILL', $pid;
}

sub complain { syswrite STDERR, 'shiin: ' . ($_[0] // 'The daemon did not answer.') . "\n" }

sub refuse {
  my ($pid, $why) = @_;
  complain($why);
  end_with($pid, 126);
}

sub on_return {
  my ($pid, $status) = @_;
  my ($verdict, $why) = call('shiin.door.return', pid => words($pid));
  $verdict eq 'stay' ? end_with($pid, $status) : refuse($pid, $why);
}

# A process that is exiting can no longer be made to fail, so a refusal ends the whole door.
sub on_exit {
  my ($pid) = @_;
  my ($verdict, $why) = delete $watched{$pid} ? call('shiin.door.return', pid => words($pid)) : 'stay';
  if ($verdict ne 'stay') { complain($why); signal_all('TERM') }
  trace($CONTINUE, $pid, 0, 0);
}

sub on_exec {
  my ($pid) = @_;
  my $is_door_program = defined $traced{$pid} && !$traced{$pid};
  my ($verdict, @plan) = $is_door_program ? 'stay' : call('shiin.door.exec', pid => words($pid));
  if ($verdict eq 'watch') {
    must(trace($SET_OPTIONS, $pid, 0, $FOLLOW_ALL_AND_KILL_AT_EXIT | $STOP_AT_EXIT), 'tracing the door');
    $watched{$pid} = 1;
  }
  if ($verdict eq 'stay' || $verdict eq 'watch') { $traced{$pid} = 1; return trace($CONTINUE, $pid, 0, 0) }
  $verdict eq 'run' or return refuse($pid, $plan[0]);
  my $process = must(sys(434, 0 + $pid, 0), 'opening a process');    # pidfd_open
  my @streams = map { must(sys(438, $process, $_, 0), 'borrowing a stream') } 0 .. 2;    # pidfd_getfd
  $started{ spawn(sub { take_streams(@streams); start(@plan) }) } = $pid;
  shut($process, @streams);
}

# Gives the status of `$main`.
sub supervise {
  my ($main) = @_;
  my $status = "\0" x 4;
  while (1) {
    my $pid = syscall $PROCESSOR{wait4}, -1, $status, $ANY_CHILD, 0;
    if ($pid < 0) { $! == $EINTR ? next : die "waiting: $!\n" }
    my $how = unpack 'i', $status;
    my $event = $how >> 16;
    if (($how & 255) == 127) {
      if ($event == $EVENT_EXEC) { on_exec($pid) }
      elsif ($event == $EVENT_EXIT) { on_exit($pid) }
      else { trace($CONTINUE, $pid, 0, $event ? 0 : $how >> 8) }
      next;
    }
    delete $traced{$pid};
    # It was killed before it could be stopped, so its work is unchecked.
    signal_all('KILL') if delete $watched{$pid};
    my $stopped = delete $started{$pid};
    return status_of($how) if $pid == $main;
    on_return($stopped, status_of($how)) if $stopped;
    for (grep { $started{$_} == $pid } keys %started) { $started{$_} = 0; kill 'TERM', -$_ }
  }
}

sub signal_all { kill $_[0], keys %traced, map { -$_ } keys %started }

# The stand-in sends the number of each signal that it gets. When it has gone, git gets a moment to remove its locks.
sub heed_caller {
  defined recv(CALLER, my $signals, 64, 0x40) or $! == 11 and return;    # MSG_DONTWAIT, EAGAIN
  %traced || %started or exit;
  signal_all($_) for unpack 'C*', $signals;
  length $signals or signal_all('TERM'), alarm 2;
}

sub serve {
  @SIG{qw(CHLD PIPE IO ALRM)} = ('DEFAULT', sub { }, \&heed_caller, sub { signal_all('KILL'); exit });
  alarm 10;
  my $words = receive();
  alarm 0;
  my $pid = unpack 'i', getsockopt(CALLER, 1, 17);    # SO_PEERCRED
  fcntl CALLER, 8, 0 + $$;    # F_SETOWN
  fcntl CALLER, 4, 0x2000;    # F_SETFL, O_ASYNC
  connect_daemon() or die "the daemon is not running\n";
  my ($verdict, @plan) = call('shiin.door', pid => words($pid), call => $words);
  my $door = $verdict eq 'prepare' && prepare_door(@plan);
  ($verdict, @plan) = call('shiin.door.answer') if $door;
  drop_door($door) if $door && $verdict ne 'door';
  $verdict or die "the daemon did not answer\n";
  $verdict ne 'refuse' or fail($plan[0]);
  if ($verdict ne 'here') {
    my $main = $verdict eq 'door' ? run_at_door($door, @plan) : spawn(sub { start(@plan) });
    $started{$main} = 0 if $verdict ne 'door';
    @plan = supervise($main);
    signal_all('KILL');
    call('shiin.door.end') or die "the daemon did not answer\n";
  }
  $SIG{IO} = 'IGNORE';
  my $answer = pack '(Z*)*', $verdict, @plan;
  $answer = substr $answer, syswrite(CALLER, $answer) || exit while length $answer;
  shutdown CALLER, 1;
}

# ---- Taking calls

$0 = 'shiin-doors';
socket(DOOR, 1, 1, 0) && bind(DOOR, pack('SZ108', 1, 'socket')) && listen(DOOR, 1024) or die "the doors' socket: $!\n";
syswrite STDOUT, 'ready';
$SIG{CHLD} = 'IGNORE';
while (1) {
  vec(my $readable = '', fileno DOOR, 1) = 1;
  vec($readable, 0, 1) = 1;
  next if select($readable, undef, undef, undef) < 0;
  exit if vec $readable, 0, 1;
  accept CALLER, DOOR or next;
  if ((fork // 1) == 0) { close DOOR; serve(); exit }
  close CALLER;
}
