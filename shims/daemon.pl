# Talking to the daemon, for the launcher and the doors' keeper. The daemon puts SOCKET, its address, in front.
# Values travel as hex of NUL-ended words, so that neither side needs to escape them.

sub fail { syswrite STDERR, "shiin: $_[0]\n"; exit 126 }
$SIG{__DIE__} = sub {
  fail('The sandbox could not be started, so nothing ran: ' . ($_[0] =~ s/\n//r)
    . '. If it happens again, ask the person to run `shiin doctor`.');
};

sub untainted { map { /\A(.*)\z/s } @_ }
sub words { unpack 'H*', join '', map { "$_\0" } @_ }
sub connect_daemon { socket(DAEMON, 1, 1, 0) && connect(DAEMON, pack('SZ108', 1, SOCKET)) }

sub request {
  my ($method, %params) = @_;
  my $members = join ',', map { qq("$_":"$params{$_}") } keys %params;
  my $request = qq({"jsonrpc":"2.0","id":1,"method":"$method","params":{$members}}\n);
  for (my $sent = 0; $sent < length $request;) {
    $sent += send(DAEMON, substr($request, $sent), 0x4000) || return;    # MSG_NOSIGNAL
  }
}

# The answer to the last request as a list of words; empty if the daemon has gone or fallen silent.
sub answer {
  my $unread = '';
  until ($unread =~ /\n/) {
    vec(my $readable = '', fileno DAEMON, 1) = 1;
    my $ready = select $readable, undef, undef, 10;
    next if $ready < 0;
    $ready && sysread(DAEMON, $unread, 1 << 16, length $unread) or return;
    $unread =~ s/\A(\{"jsonrpc":"2\.0","method":"shiin\.heartbeat"\}\n)+//;
  }
  my ($hex) = $unread =~ /\A\{"jsonrpc":"2\.0","id":1,"result":"([0-9a-f]*)"\}\n/ or return;
  unpack '(Z*)*', pack 'H*', $hex;
}

sub call { request(@_); answer() }
