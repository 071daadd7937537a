tierup_add_language_tests(lua lua)
