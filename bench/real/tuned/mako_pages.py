"""Mako compiles a template, and fills it with the ISO list of languages."""

from inputs import iso_list, report, rounds
from mako.template import Template

PAGE = """
<%def name="cell(text, kind='plain')"><td class="${kind}">${text | h, trim}</td></%def>
<table>
% for each in languages:
  <tr class="${loop.cycle('even', 'odd')}" id="${each['alpha_3'] | u}">
  ${cell(each['name'], kind=each['type'])}
  % if 'inverted_name' in each:
    ${cell(each['inverted_name'].title())}
  % endif
  </tr>
% endfor
</table>"""

languages = iso_list("639-3")
for _ in rounds(8):
    template = Template(PAGE)
    for _ in range(8):
        report(template.render(languages=languages))
