# What the daemon needs done in a space's namespaces, which Node cannot join. It is installed as runtime/namespaces.
#
#   namespaces join INIT KINDS PROGRAM [ARG...]  runs a program in those namespaces of the space, such as `user,net`
#   namespaces cover INIT STEP...                adds mounts to the sandbox whose namespace is open as descriptor 3
#   namespaces overlay INIT REAL OWN             mounts an overlay of REAL at OWN/merged, for the space's launches

if ($ARGV[0] eq 'join') {
  my (undef, $init, $kinds, @command) = untainted(@ARGV);
  enter($init, split /,/, $kinds);
  exec { $command[0] } @command or die "$command[0]: $!\n";
}
if ($ARGV[0] eq 'cover') {
  my (undef, $init, @steps) = untainted(@ARGV);
  enter($init, 'user');
  must(sys($SYSCALL{setns}, 3, $NEW_MOUNTS), 'joining the sandbox');
  $root = reach($AT_FDCWD, '/');
  take_steps(@steps);
  exit;
}
if ($ARGV[0] eq 'overlay') {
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
