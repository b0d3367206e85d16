"""Runs the SDK's Perl scripts with the SDK's own Perl."""

visibility("private")

PERL = "bin/perl"

def perl_environment(sdk):
    # This Perl has been moved from where it was built, so it cannot find its own modules.
    return {"PERL5LIB": "{0}/lib/perl5/5.44/core_perl:{0}/lib/perl5/core_perl".format(sdk)}
