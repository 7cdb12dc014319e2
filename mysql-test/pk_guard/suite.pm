package My::Suite::Pk_guard;

use strict;
use warnings;
our @ISA = qw(My::Suite);

return "pk_guard is not built" unless $ENV{PK_GUARD_SO};

sub is_default { 1 }

bless {};
