"""An atlas in FastAPI: dependencies, validated parameters, models and a middleware."""

from typing import Annotated

from fastapi import Depends, FastAPI, Header, Query
from fastapi.middleware.cors import CORSMiddleware
from inputs import countries, regions
from pydantic import BaseModel


class Country(BaseModel):
    code: str
    name: str
    number: int


ATLAS = {each["code"]: Country(**each) for each in countries()}
REGIONS: dict[str, list[str]] = {}
for home, region in regions():
    REGIONS.setdefault(home, []).append(region)
app = FastAPI()
app.add_middleware(CORSMiddleware, allow_origins=["*"])


async def rows(page: Annotated[int, Query(ge=1)] = 1) -> slice:
    return slice(15 * (page - 1), 15 * page)


async def language(accept_language: Annotated[str, Header()] = "en") -> str:
    return accept_language


@app.get("/countries", dependencies=[Depends(language)])
async def search(chosen: Annotated[slice, Depends(rows)], text: str = "") -> list[Country]:
    return [each for each in ATLAS.values() if text in each.name.lower()][chosen]


@app.get("/countries/{code}", response_model=None)
async def country(code: str, spoken: Annotated[str, Depends(language)]) -> object:
    return {"country": ATLAS[code], "regions": REGIONS[code], "language": spoken}
