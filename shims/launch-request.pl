# The launcher's first step. It runs as soon as it is read, so that the daemon works while Perl compiles the rest.

BEGIN {
  unless (connect_daemon()) {
    $! == 1 or fail('The daemon is not running, so nothing ran. Ask the person to run `shiin daemon start`.');    # EPERM
    fail("Shiin's sandbox cannot start inside your own, so nothing ran. Ask to run the command outside your own sandbox, "
      . 'or ask the person to run `shiin setup` and restart you.');
  }
  delete $ENV{PERL_SKIP_LOCALE_INIT};
  my $variables = words(map { "$_=$ENV{$_}" } keys %ENV);
  request('shiin.launch', args => words(@ARGV), cwd => words(readlink '/proc/self/cwd'), env => $variables);
}
