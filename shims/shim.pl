#!/usr/bin/perl -T
# Shiin's hook: hands a host's payload to the daemon and prints the reply. It decides nothing, and whatever goes
# wrong is a denial. It loads no module, not even strict, because each would cost more than the rest of the call.
#
#   perl -T shim.pl HOST SOCKET [--timeout=SECONDS] [--after] [--denial=JSON] [FLAG...]
#
# --after marks the event that follows a tool, which never blocks. Other flags, such as --ambient, --allow and --confine,
# are only passed on: see HookCall in daemon/entrances/hook.ts.
# --denial is how this host is told no, with WHY where the reason goes. Without it, stderr and exit 2 must do.
# A SOCKET of - is the account's own, for an administrator's hook. account.ts says how it is found.
# forward.ts does the same for machines without Perl.

my ($host, $socket, @flags) = @ARGV;
my ($timeout) = ((map { /\A--timeout=(\d+)\z/ } @flags), 10);
my $after = grep { $_ eq '--after' } @flags;
my ($denial) = map { /\A--denial=(.+)\z/s } @flags;
my $deadline = time + $timeout - 2;
my $SILENCE = 3;
my $LIMIT = 16 * 1024 * 1024;

my $DOCTOR = 'If it happens again, ask the person to run `shiin doctor`.';
my $START = 'Ask the person to run `shiin daemon start`, or `shiin uninstall --all` to remove Shiin.';

sub deny {
  my ($cause, $remedy) = @_;
  $SIG{$_} = 'IGNORE' for qw(ALRM PIPE);
  exit 0 if $after;    # The tool has already run.
  my $why = "Shiin could not decide this action, so it was blocked. $cause $remedy";
  syswrite STDOUT, $denial =~ s/WHY/$why/gr . "\n" if $denial;
  syswrite STDERR, "$why\n";
  exit 2;
}

# Denies unless the next step ends before the silence, or the host's timeout, runs out.
sub expect {
  my ($cause, $remedy) = @_;
  my $left = $deadline - time;
  $SIG{ALRM} = sub { deny($cause, $remedy) };
  deny($cause, $remedy) if $left < 1;
  alarm($left < $SILENCE ? $left : $SILENCE);
}

# Makes text the inside of a JSON string, in place.
sub escape {
  $_[0] =~ s/\\/\\\\/g;
  $_[0] =~ s/"/\\"/g;
  $_[0] =~ s/\n/\\n/g;
  $_[0] =~ s/([\x00-\x1f])/sprintf '\\u%04x', ord $1/ge;
}

sub quoted { escape(my $text = shift); qq("$text") }

sub send_all {
  for (my $sent = 0; $sent < length $_[0];) {
    $sent += syswrite(DAEMON, $_[0], 1 << 20, $sent) || deny('The daemon hung up.', $START);
  }
}

sub print_all {
  my ($handle, $text) = @_;
  print $handle $text and close $handle or deny('The answer could not be written.', $DOCTOR);
}

binmode $_ for STDIN, STDOUT, STDERR;
$SIG{PIPE} = 'IGNORE';
$SIG{$_} = sub { deny('The hook was interrupted.', $DOCTOR) } for qw(TERM INT HUP __DIE__);

expect('The payload did not arrive in time.', $DOCTOR);
my $payload = '';
while (1) {
  select my $readable = "\1", undef, undef, undef;    # Standard input may be non-blocking.
  my $count = sysread STDIN, $payload, 1 << 16, length $payload;
  defined $count or deny('The payload could not be read.', $DOCTOR);
  last if $count == 0;
  length $payload <= $LIMIT or deny('The payload is over the limit of 16 MiB.', 'Do it in smaller steps.');
}

expect('The daemon did not answer in time.', $START);
if ($socket eq '-') {
  my ($home) = (grep({ -e "$_/.shiin" } (getpwuid $<)[7]), $ENV{HOME} || (getpwuid $<)[7]);
  $socket = "$home/.shiin/runtime/shiind.sock";
}
my ($path) = $socket =~ /\A(.{1,103})\z/s or deny('The path of the socket is missing or too long.', $DOCTOR);
my $family = $^O eq 'linux' ? pack('S', 1) : pack('CC', 106, 1);    # AF_UNIX; BSD puts the length first.
socket(DAEMON, 1, 1, 0) && connect(DAEMON, $family . pack('Z104', $path)) or deny('The daemon is not running.', $START);
binmode DAEMON;

my @forwarded = grep { /_PROJECT_DIR\z|_SESSION_ATTENDED\z|\A(CI|SHIIN_UNATTENDED)\z/ } keys %ENV;
send_all(
  sprintf '{"jsonrpc":"2.0","id":1,"method":"shiin.hook","params":{"host":%s,"timeout":%d,"flags":[%s],"dir":%s,"env":{%s},"payload":"',
  quoted($host), $timeout,
  join(',', map { quoted($_) } @flags),
  quoted(readlink('/proc/self/cwd') // $ENV{PWD}),
  join(',', map { quoted($_) . ':' . quoted($ENV{$_}) } @forwarded)
);
for (my $at = 0; $at < length $payload; $at += 1 << 20) {
  escape(my $piece = substr $payload, $at, 1 << 20);
  send_all($piece);
  expect('The daemon did not answer in time.', $START);
}
send_all(qq("}}\n));

# Only a whole heartbeat buys more time, so a reply that drips in does not.
my $reply = '';
while (1) {
  if ($reply =~ s/\A\{"jsonrpc":"2\.0","method":"shiin\.heartbeat"\}\n//) {
    expect('The daemon did not answer in time.', $START);
    next;
  }
  last if $reply =~ /\n/ || length $reply > 1 << 20;
  sysread(DAEMON, $reply, 1 << 16, length $reply) or deny('The daemon hung up.', $START);
}

my ($exit, $stdout, $stderr) =
  $reply =~ /\A\{"jsonrpc":"2\.0","id":1,"result":\{"exit":([02]),"stdout":"([0-9a-f]*)","stderr":"([0-9a-f]*)"\}\}\n/
  or deny('The reply of the daemon made no sense.', $DOCTOR);
exit 0 if $after;
print_all(STDOUT, pack 'H*', $stdout);
print_all(STDERR, pack 'H*', $stderr);
exit $exit;
