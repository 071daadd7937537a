"""Tests of tierup-lua, with the same Lua, unpatched, as the reference."""
