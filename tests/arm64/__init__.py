"""Tests of the clients that are built for AArch64."""
