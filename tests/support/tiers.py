"""Divides a test's cases between the quick tier and the slow."""

import pytest


def tiered(names, quick):
    return [pytest.param(name, marks=() if name in quick else pytest.mark.slow) for name in names]
