# What a confined command runs in place of a door program. It hands its arguments, its variables and its three streams
# to the keeper, and passes signals on. It is a convenience and no boundary. The daemon puts $SENDMSG in front.
#
#   perl stand-in.pl PROGRAM [ARG...]

sub fail { syswrite STDERR, "shiin: $_[0]\n"; exit 126 }

delete $ENV{PERL_SKIP_LOCALE_INIT};
socket(DOOR, 1, 1, 0) && connect(DOOR, pack('SZ108', 1, '/run/shiin/doors/socket'))
  or fail("The door for $ARGV[0] is closed, so it did not run. Ask the person to run `shiin doctor`.");
my $call = pack '(Z*)*', umask, scalar @ARGV, @ARGV, map { "$_=$ENV{$_}" } keys %ENV;
my ($size, $rights) = (pack('L', length $call), pack('Qiiiiii', 28, 1, 1, 0, 1, 2, 0));
my $part = pack 'PQ', $size, 4;
my $message = pack 'QQPQPQQ', 0, 0, $part, 1, $rights, 32, 0;
syscall($SENDMSG, fileno DOOR, $message, 0x4000) == 4 or fail("The door for $ARGV[0] could not be reached: $!.");
$call = substr $call, send(DOOR, $call, 0x4000) || exit 126 while length $call;

my %NUMBERS = (HUP => 1, INT => 2, QUIT => 3, TERM => 15);
my ($answer, $received);
$SIG{$_} = sub { send DOOR, chr $NUMBERS{ $received = $_[0] }, 0x4000 } for keys %NUMBERS;
1 while sysread(DOOR, $answer, 1 << 16, length $answer) // $! == 4;
$SIG{$_} = 'DEFAULT' for keys %NUMBERS;

my ($verdict, $number, @words) = unpack '(Z*)*', $answer;
if ($verdict eq 'here') {
  /=/ ? ($ENV{$`} = $') : delete $ENV{$_} for splice @words, 0, $number;
  my ($program, @argv) = @words;
  exec { $program } @argv or fail("$program: $!.");
}
kill $received, $$ if $received && (!$verdict || $number == 128 + $NUMBERS{$received});
exit($verdict ? $number : 126);
