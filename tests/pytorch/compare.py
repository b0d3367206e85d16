"""Compare two files of operators.py, and print the number of operators."""

import sys

import numpy

ours, theirs = map(numpy.load, sys.argv[1:])
assert sorted(ours) == sorted(theirs)
for name in theirs:
    numpy.testing.assert_allclose(ours[name], theirs[name], rtol=1e-4, atol=1e-4, err_msg=name)
print(sum("." not in name for name in theirs))
