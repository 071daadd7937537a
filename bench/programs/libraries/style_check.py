"""pycodestyle checks PyYAML's source."""

from _debian import FOLDER, library, rounds

for _ in rounds(2):
    report = library("pycodestyle").StyleGuide(quiet=True).check_files([f"{FOLDER}/yaml"])
    print(sorted(report.counters.items()))
