"""An atlas in Django: the ORM, forms, templates, sessions and the usual middleware."""

from typing import Any

import django
from django import forms
from django.conf import settings
from django.core.paginator import Paginator
from django.core.wsgi import get_wsgi_application
from django.db import connection, models
from django.http import JsonResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path
from inputs import countries, regions

PAGES = {
    "base": "<title>{% block title %}{% endblock %}</title>{% block body %}{% endblock %}",
    "list": """{% extends "base" %}{% block title %}Page {{ page.number }}{% endblock %}
        {% block body %}{{ form.as_p }}<ul>{% for each in page %}<li class="{% cycle 'a' 'b' %}">
        <a href="{% url 'country' each.code %}">{{ each.name|title|truncatechars:20 }}</a>
        {% if each.number > 500 %}high{% endif %}{% endfor %}</ul>{% endblock %}""",
}
settings.configure(
    SECRET_KEY="benchmark", ALLOWED_HOSTS=["*"], ROOT_URLCONF=__name__,
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
    SESSION_ENGINE="django.contrib.sessions.backends.signed_cookies",
    MIDDLEWARE=[
        "django.middleware.security.SecurityMiddleware",
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.common.CommonMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.middleware.clickjacking.XFrameOptionsMiddleware"],
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates", "OPTIONS": {
        "loaders": [("django.template.loaders.cached.Loader",
                     [("django.template.loaders.locmem.Loader", PAGES)])]}}])
django.setup()


class Country(models.Model):
    code = models.CharField(max_length=2, primary_key=True)
    name = models.CharField(max_length=80)
    number = models.IntegerField()

    class Meta:
        app_label = "atlas"
        ordering = ["name"]


class Region(models.Model):
    country = models.ForeignKey(Country, models.CASCADE)
    name = models.CharField(max_length=80)

    class Meta:
        app_label = "atlas"


class Search(forms.Form):
    text = forms.CharField(required=False, max_length=40)
    page = forms.IntegerField(min_value=1)


def search(request: Any) -> Any:
    form = Search(request.GET)
    form.is_valid()
    found = Country.objects.filter(name__icontains=form.cleaned_data["text"])
    page = Paginator(found, 15).get_page(form.cleaned_data["page"])
    return render(request, "list", {"page": page, "form": form})


def country(_: Any, code: str) -> Any:
    found = get_object_or_404(Country, code=code)
    return JsonResponse(
        {"name": found.name, "regions": [each.name for each in found.region_set.all()]})


urlpatterns = [path("countries", search), path("countries/<str:code>", country, name="country")]
with connection.schema_editor() as editor:
    editor.create_model(Country)
    editor.create_model(Region)
Country.objects.bulk_create(Country(**each) for each in countries())
Region.objects.bulk_create(Region(country_id=code, name=name) for code, name in regions())
app = get_wsgi_application()
