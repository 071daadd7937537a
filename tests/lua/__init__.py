"""Tests of tierup-lua, with lua5.4 as the reference."""
