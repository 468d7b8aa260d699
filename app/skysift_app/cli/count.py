"""`skysift count`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from skysift_app.cli.console import console_progress
from skysift_app.cli.searching import detect_if_never_run


def count(
    project: Annotated[Path, typer.Argument(help="The project to count in.")],
    suggestions: Annotated[
        float | None,
        typer.Option(min=0.001, max=1, metavar="MIN_SCORE", help="Also count unreviewed suggestions from this score."),
    ] = None,
    out: Annotated[Path | None, typer.Option(help="A .geojson, .gpkg, .kml, .gpx or .csv, or an .html report.")] = None,
    model: Annotated[str | None, typer.Option(help="Whose suggestions. The project's model unless given.")] = None,
    area: Annotated[Path | None, typer.Option(help="Count inside the polygons of this map file.")] = None,
    height: Annotated[
        float | None, typer.Option(min=0.5, max=10_000, help="Metres, in place of the photos' tags.")
    ] = None,
    heading: Annotated[
        float | None, typer.Option(min=-360, max=360, help="Degrees, in place of the photos' tags.")
    ] = None,
    terrain: Annotated[Path | None, typer.Option(help="A GeoTIFF of ground elevations in metres.")] = None,
) -> None:
    """Count each object once, flight by flight, and say where it is."""
    from skysift.formats.maps import map_format_of, write_count
    from skysift.geo.areas import read_area
    from skysift.geo.counting import count_objects
    from skysift.geo.flights import Flight, find_flights
    from skysift.geo.poses import check_terrain
    from skysift.geo.statement import as_text
    from skysift.store.project import Project

    if out:
        map_format_of(out)
    limit = read_area(area) if area else None
    with Project(project, read_only=True) as opened, console_progress() as progress:
        chosen, flights = opened.model(model), []
        if suggestions:
            detect_if_never_run(opened, chosen, suggestions, progress)
        for flight in find_flights(opened):
            settings = replace(
                flight.settings,
                height_m=height or flight.settings.height_m,
                heading_deg=flight.settings.heading_deg if heading is None else heading,
                terrain=str(terrain) if terrain else flight.settings.terrain,
            )
            flights.append(Flight(settings, flight.images))
            if terrain:
                check_terrain(flights[-1])
        counted = count_objects(opened, suggestions, model=chosen, flights=flights, area=limit, progress=progress)
        if out:
            write_count(opened, counted, out, progress=progress)
    typer.echo(as_text(counted))
    if not suggestions and not any(len(flight.sightings) for flight in counted.flights):
        typer.echo("\nThere are no labels yet. To count what the model finds, add --suggestions 0.25.")
