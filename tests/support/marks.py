"""Marks for the values of a parametrised test."""

import pytest


def slow_except(values, *quick):
    return [
        each if each in quick else pytest.param(each, marks=pytest.mark.slow) for each in values
    ]
