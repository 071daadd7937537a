"""An atlas in Flask, with SQLAlchemy's ORM and Jinja."""

from typing import Any

from flask import Flask, abort, render_template, request
from inputs import countries, regions
from jinja2 import DictLoader
from sqlalchemy import ForeignKey, create_engine, select
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column, relationship

PAGES = {
    "base.html": "<title>{% block title %}{% endblock %}</title>{% block body %}{% endblock %}",
    "list.html": """{% extends "base.html" %}{% block title %}Page {{ number }}{% endblock %}
        {% block body %}<ul>{% for each in page %}<li class="{{ loop.cycle('a', 'b') }}">
        <a href="{{ url_for('country', code=each.code) }}">{{ each.name|title|truncate(20) }}</a>
        {% if each.number > 500 %}high{% endif %}{% endfor %}</ul>{% endblock %}""",
}


class Base(DeclarativeBase):
    pass


class Region(Base):
    __tablename__ = "region"
    id: Mapped[int] = mapped_column(primary_key=True)
    country: Mapped[str] = mapped_column(ForeignKey("country.code"), index=True)
    name: Mapped[str]


class Country(Base):
    __tablename__ = "country"
    code: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    number: Mapped[int]
    regions: Mapped[list[Region]] = relationship()


engine = create_engine("sqlite://")
Base.metadata.create_all(engine)
with Session(engine) as setup, setup.begin():
    setup.add_all(Country(**each) for each in countries())
    setup.add_all(Region(country=code, name=name) for code, name in regions())
app = Flask(__name__)
app.jinja_loader = DictLoader(PAGES)


@app.get("/countries")
def search() -> Any:
    number = request.args.get("page", 1, type=int)
    found = select(Country).where(Country.name.icontains(request.args.get("text", "")))
    with Session(engine) as session:
        page = session.scalars(found.order_by(Country.name).offset(15 * (number - 1)).limit(15))
        return render_template("list.html", page=page, number=number)


@app.get("/countries/<code>")
def country(code: str) -> Any:
    with Session(engine) as session:
        found = session.get(Country, code) or abort(404)
        return {"name": found.name, "regions": [each.name for each in found.regions]}
