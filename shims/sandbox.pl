# Joining a space and making mounts, for the launcher and the doors' keeper. Every mount goes from one open file to
# another, so no path can be swapped meanwhile. The daemon puts the value of %SYSCALL in front.

my ($AT_FDCWD, $AT_EMPTY_PATH, $AT_RECURSIVE, $CLOEXEC) = (-100, 0x1000, 0x8000, 0x80000);
my ($READ_ONLY, $NO_SUID, $NO_SUID_OR_DEVICES, $NO_PROGRAMS) = (1, 2, 2 | 4, 8);
my ($NEW_MOUNTS, $NEW_UTS) = (0x20000, 0x4000000);
my ($ENOENT, $EACCES, $ENOTDIR, $EINVAL) = (2, 13, 20, 22);
# The sandbox is put together here, in mounts that only this process sees. The folder exists on every machine.
my $WORK = '/dev/pts';

# Perl passes a string to the kernel only from a variable, so the arguments are copied.
sub sys { my ($number, @args) = @_; syscall $number, @args }
sub must { $_[0] >= 0 or die "$_[1]: $!\n"; $_[0] }
sub status_of { $_[0] & 127 ? 128 + ($_[0] & 127) : $_[0] >> 8 & 255 }
sub shut { syscall $SYSCALL{close}, $_ for @_ }

sub enter {
  my ($pid, @kinds) = @_;
  my @spaces = map { open my $space, '<', "/proc/$pid/ns/$_" or die "its $_ namespace: $!\n"; $space } @kinds;
  must(sys($SYSCALL{setns}, fileno $_, 0), 'joining a namespace') for @spaces;
}

# openat2 with O_PATH and O_NOFOLLOW, refusing a link anywhere on the way.
sub reach { sys(437, $_[0], $_[1], pack('QQQ', 0x200000 | $SYSCALL{nofollow} | $CLOEXEC, 0, 4), 24) }
sub is_absent { $_[0] < 0 && ($! == $ENOENT || $! == $ENOTDIR) }

# Whether opening the path failed because it has gone, or lies behind another user's folder. Either way the command
# cannot open it. A closed folder of the user's own does not count, since the command could open that up again.
sub is_out_of_reach {
  my ($opened, $path) = @_;
  return is_absent($opened) unless $opened < 0 && $! == $EACCES;
  local $!;
  my @stats;
  1 while $path =~ s{/[^/]*\z}{} && !(@stats = lstat "$path/");
  @stats && $stats[4] != $<;
}

sub set_flags { sys(442, $_[0], '', $AT_EMPTY_PATH | $_[2], pack('QQQQ', $_[1], 0, 0, 0), 32) }    # mount_setattr

sub copy_of {    # open_tree
  my ($file, $flags) = @_;
  my $mount = must(sys(428, $file, '', 1 | $CLOEXEC | $AT_EMPTY_PATH | $AT_RECURSIVE), 'copying a mount');
  must(set_flags($mount, $flags | $NO_SUID_OR_DEVICES, $AT_RECURSIVE), 'restricting a mount');
  shut($file);
  $mount;
}

sub new_filesystem {    # fsopen, fsconfig, fsmount
  my ($type, %options) = @_;
  my $context = must(sys(430, $type, 1), "making a $type");
  must(sys(431, $context, $options{$_} ? 1 : 0, $_, $options{$_}, 0), "making a $type") for keys %options;
  sys(431, $context, 1, 'mode', '755', 0) if $type eq 'tmpfs';
  must(sys(431, $context, 6, 0, 0, 0), "making a $type");
  my $flags = { proc => $NO_SUID_OR_DEVICES | $NO_PROGRAMS, devpts => $NO_SUID | $NO_PROGRAMS }->{$type};
  my $mount = must(sys(432, $context, 1, $flags // $NO_SUID_OR_DEVICES), "mounting a $type");
  shut($context);
  $mount;
}

sub attach {    # move_mount
  my ($mount, $place, $name) = @_;
  my $attached = sys(429, $mount, '', must($place, $name), '', 0x44);
  is_absent($attached) or must($attached, $name);
  shut($place);
  $mount;
}

# Reconfiguring an overlay drops what it remembers of the real folder, so that what was downloaded outside shows.
sub refresh {
  my $context = must(sys(433, $_[0], '', 1 | 8), $_[1]);    # fspick
  must(sys(431, $context, 7, 0, 0, 0), $_[1]);
  shut($context);
}

sub write_file {
  open my $file, '>', $_[0] or die "$_[0]: $!\n";
  print $file $_[1] and close $file or die "$_[0]: $!\n";
}

my ($root, @empty, $files);

# Opens a path of the sandbox. What is missing is created by `$make`, with the folders above it.
sub place {
  my ($path, $make) = @_;
  my $found = reach($root, ".$path");
  return $found unless $make && is_absent($found);
  my ($above, $name) = $path =~ m{\A(.*)/(.+)\z}s;
  my $parent = place($above, \&make_folder);
  return $parent if $parent < 0;
  $make->("/proc/self/fd/$parent/$name");
  shut($parent);
  reach($root, ".$path");
}

sub make_folder { mkdir $_[0], 0755 }
sub make_file { sysopen my $file, $_[0], 0xc1, 0444 }    # O_WRONLY | O_CREAT | O_EXCL

# Mounts over a path. One that has gone, or cannot be made, shows nothing and so needs no mount.
sub put {
  my ($mount, $path, $make) = @_;
  my $place = place($path, $make);
  # A path is made only in a folder of the sandbox's own, where an earlier command may have left a link in the way.
  return $mount if $make && $place < 0 && $! == 40;    # ELOOP
  is_out_of_reach($place, $path) ? $mount : attach($mount, $place, $path);
}

# Each step has a path, a value and flags: `c` creates the path if it is missing, and `w` leaves it writable.
my %STEPS = (
  bind => sub {
    my ($path, $source, $flags) = @_;
    my $file = reach($AT_FDCWD, $source);
    return if is_out_of_reach($file, $source);
    my $make = $flags !~ /c/ ? undef : -d $source ? \&make_folder : \&make_file;
    shut(put(copy_of(must($file, $source), $flags =~ /w/ ? 0 : $READ_ONLY), $path, $make));
  },
  # The overlay is mounted in the space's first process.
  overlay => sub {
    my ($path, $source, $flags) = @_;
    open my $own, '<', '/proc/self/ns/mnt' or die "its mount namespace: $!\n";
    enter(1, 'mnt');
    my $overlay = must(reach($AT_FDCWD, $source), $source);
    refresh($overlay, $source);
    my $mount = copy_of($overlay, 0);
    must(sys($SYSCALL{setns}, fileno $own, 0), 'returning to its mount namespace');
    shut(put($mount, $path, $flags =~ /c/ && \&make_folder));
  },
  empty => sub { push @empty, put(new_filesystem('tmpfs'), $_[0], $_[2] =~ /c/ && \&make_folder) },
  text => sub {
    my ($path, $text, $flags) = @_;
    write_file(my $file = "$WORK/" . ++$files, $text);
    chmod 0755, $file if $flags =~ /x/;
    shut(put(copy_of(reach($AT_FDCWD, $file), $READ_ONLY), $path, $flags =~ /c/ && \&make_file));
  },
  folder => sub { shut(place($_[0], \&make_folder)) },
  # In a cache, the link of an earlier launch may still be there, and lead elsewhere.
  link => sub {
    my ($above, $name) = $_[0] =~ m{\A(.*)/(.+)\z}s;
    my $link = '/proc/self/fd/' . (my $parent = place($above, \&make_folder)) . "/$name";
    my ($former) = untainted(readlink $link);
    unlink $link if length $former && $former ne $_[1];
    symlink $_[1], $link;
    shut($parent);
  },
  # A folder cannot be renamed while something is mounted on it, even out of sight. So the pins are stacked on one
  # hidden spot, each mounted on the last, and files still move freely in and out of the folders themselves.
  pin => sub {
    my $folder = reach($AT_FDCWD, $_[1]);
    shut(put(copy_of(must($folder, $_[1]), $READ_ONLY), $_[0], \&make_folder)) unless is_out_of_reach($folder, $_[1]);
  },
);

sub take_steps {
  while (my ($step, @args) = splice @_, 0, 4) { $STEPS{$step}->(@args) }
  # A mount whose folder has been removed meanwhile is gone, and the kernel then calls it invalid.
  set_flags($_, $READ_ONLY, 0) >= 0 || $! == $EINVAL or die "restricting a mount: $!\n" for @empty;
  shut(splice @empty);
}

# Leaves the new root open as $root.
sub assemble {
  must(sys($SYSCALL{unshare}, $NEW_MOUNTS), 'making a mount namespace');
  shut(attach(new_filesystem('proc'), reach($AT_FDCWD, '/proc'), '/proc'));
  shut(attach(new_filesystem('tmpfs'), reach($AT_FDCWD, $WORK), $WORK));
  make_folder("$WORK/root");
  $root = attach(new_filesystem('tmpfs'), reach($AT_FDCWD, "$WORK/root"), 'the root');
  take_steps(@_);
  must(set_flags($root, $READ_ONLY, 0), 'restricting the root');
  shut($root);
  $root = must(reach($AT_FDCWD, "$WORK/root"), 'the root');
}

# Gives the mount of /dev, which is still writable.
sub add_devices {
  my $folder = put(new_filesystem('tmpfs'), '/dev');
  put(must(sys(428, $AT_FDCWD, $_, 1 | $CLOEXEC), $_), $_, \&make_file) for map { "/dev/$_" } qw(null zero random urandom), @_;
  $folder;
}
