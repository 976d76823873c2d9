"""Makes a finished run's bundle. Its traces and logs stay behind: they hold whatever the agents printed or said."""

import tempfile
from collections.abc import Collection, Iterator, Sequence
from importlib.metadata import distributions
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from negobus.errors import InputError
from negobus.wording import listed
from negobus_agents.kinds.kind import Files
from negobus_agents.own_files import scripts
from negobus_agents.own_files.ownership import is_installed
from negobus_agents.own_files.watching import PACKAGE
from negobus_services.bundles.archive import Manifest, is_bundle, write_bundle
from negobus_services.bundles.cleaning import Cleaner
from negobus_services.bundles.sources import Source, check_portable, places_of, source_of, teams_folder
from negobus_services.contest.intake import handed_in
from negobus_services.packing import packages
from negobus_services.packing.layout import Layout
from negobus_services.packing.pack import with_entrants
from negobus_services.packing.surroundings import Surroundings
from negobus_services.playing.tournament.predictors import PREDICTOR_KEYS, RESERVATION_PREDICTOR
from negobus_services.playing.tournament.resume import version_key
from negobus_services.predictor.model import SHIPPED, Model
from negobus_services.runs.entrants import Entrant
from negobus_services.runs.plan import Plan
from negobus_services.runs.rows import Row
from negobus_services.runs.settings import Settings
from negobus_services.runs.store import Store
from negobus_services.runs.submitted import forfeits_in


class Made(NamedTuple):
    """`files` are the names of those in the bundle, and `notes` what its maker should know before sharing it."""

    rows: int
    files: list[str]
    notes: list[str]


def make_bundle(run: Path, out: Path, model: Path | None = None, keep: Collection[Path] = ()) -> Made:
    """Write the run's bundle to `out`.

    `model` is the run's predictor model, if it has moved. The files to `keep` are bundled unchanged.
    """
    _check_destination(out)
    with Store(run) as store:
        _check_run(store)
        was, origin = Surroundings.stored(store), store.origin()
        sources = [source_of(store, index) for index in range(len(store.settings.entrants))]
        model = _predictor_model(store, model)
        teams = teams_folder(store, origin.get("submissions")) if store.settings.is_contest else None
        layout = _layout(sources, model, teams)
        pack = layout.pack()
        kept = {path.absolute() for path in keep} | {path.resolve() for path in keep}
        if strays := [path for path in keep if not {path.absolute(), path.resolve()} & layout.files]:
            raise InputError(f"--keep {strays[0]} names no file of the bundle")
        places = [run.resolve(), Path.cwd(), Path(was.working_folder), Path(was.run_folder)]
        cleaner = Cleaner(sources, layout, places, kept)
        files = cleaner.files(pack.files)
        scenarios = list(map(cleaner.scenario, store.scenarios))
        settings = _renamed(store.settings, cleaner.entrants(pack.entrants))
        plan = Plan(settings, scenarios)
        settings = replace(settings, kept_draws=_draws_to_keep(Plan(store.settings, store.scenarios), plan))
        changed = {name for name in files if files[name] != pack.files[name]}
        edited = {path for path in layout.files if layout.name_of(path) in changed}
        manifest = Manifest(
            settings=msgspec.to_builtins(settings.flat()),
            packages=_packages(was, sources, layout),
            versions={key: cleaner.text(text) for key, text in _versions(store, sources, edited)},
            predictor_model=layout.name_of(model) if model else None,
            submissions=layout.name_of(teams) if teams else None,
            memory=origin.get("memory"),
            has_forfeits=bool(forfeits_in(store)),
            without_secrets=cleaner.without_secrets,
            executable=pack.executable,
            folders=pack.folders,
            import_path=pack.import_path,
        )
        rows = (_as_bundled(row, plan, cleaner) for row in store.rows())
        write_bundle(out, manifest, scenarios, rows, files, _requirements(manifest.packages))
        notes = [*_changes(cleaner), *_gaps(store, sources, layout, model)]
        return Made(store.count(), list(files), notes)


def _check_destination(out: Path) -> None:
    if out.suffix.lower() != ".zip" or out.is_dir() or not out.parent.is_dir():
        raise InputError(f"--out {out} must name a .zip file in a folder that exists")
    if out.exists() and not is_bundle(out):
        raise InputError(f"{out} exists and is not a bundle: choose another --out")


def _check_run(store: Store) -> None:
    if store.is_recording:
        raise InputError(
            f"{store.folder} is a recording of others' negotiations, which cannot be played again"
        )
    for entrant in store.settings.entrants:
        check_portable(entrant)
    if (stored := store.count()) != store.plan.size:
        raise InputError(
            f"{store.folder} holds {stored:,} of its {store.plan.size:,} negotiations: "
            "finish it with the command that began it, or merge its shards"
        )


def _predictor_model(store: Store, given: Path | None) -> Path | None:
    """The user's own model file, if the run's agents asked one."""
    version, recorded = store.meta(RESERVATION_PREDICTOR), Surroundings.stored(store).predictor_model
    if version is None and given is not None:
        raise InputError("no agent of this run asked the predictor: leave --model out")
    if version is None or not (given or recorded):
        return None
    places = [given.expanduser().resolve()] if given else places_of(store, Path(recorded or ""))
    for file in (place / SHIPPED.name if place.is_dir() else place for place in places):
        if file.is_file() and Model(file).version == version:
            return file
    if given is None and Model().version == version:  # an earlier command of the run named another
        return None
    raise InputError(
        f"the run's predictor had the model {version}, which is not in {places[0]}: name its file with --model"
    )


def _layout(sources: Sequence[Source], model: Path | None, teams: Path | None) -> Layout:
    entrants, files = [source.entrant for source in sources], [source.files for source in sources]
    import_path = list(dict.fromkeys(root for source in sources for root in source.import_path))
    extras: dict[Path, Collection[Path]] = {model: [model]} if model else {}
    if teams is not None:
        extras[teams] = handed_in(teams)
    layout = Layout(entrants, files, import_path, extras, anonymous=True)
    if not layout.left_out:
        return layout
    # A far file can be bundled too if its folder is spelled out, since that text will be made relative.
    texts = [
        *(entrant.title for entrant in entrants),
        *map(scripts.text_of, filter(Path.is_file, layout.files)),
    ]
    spelled = [file for file in layout.left_out if any(str(file.parent) in text for text in texts)]
    return Layout(
        entrants, files, import_path, extras | {file: [file] for file in sorted(spelled)}, anonymous=True
    )


def _renamed(settings: Settings, entrants: Sequence[Entrant]) -> Settings:
    """The same plan for these entrants, whose titles may be others."""
    titles = {was.title: now.title for was, now in zip(settings.entrants, entrants, strict=True)}
    moved = with_entrants(settings, entrants)
    focus = [titles.get(name, name) for name in moved.flat()["focus"]]
    return moved.changed(focus=focus, opponents=[titles[title] for title in settings.opponents])


def _draws_to_keep(played: Plan, bundled: Plan) -> dict[str, bytes]:
    """Draws follow from titles and stories. Where those have lost a path, the draws themselves are kept."""
    same_names = all(played.sharing_draws(pair) == bundled.sharing_draws(pair) for pair in played.pairings)
    if same_names and played.digests == bundled.digests:
        return played.settings.kept_draws
    kept = dict(played.settings.kept_draws)
    for id in range(played.size):
        seating = played.numbering.seating(id)
        (_, drawn), (key, would_draw) = played.randomness(seating), bundled.randomness(seating)
        if drawn != would_draw:
            kept[key] = drawn
    return kept


def _packages(was: Surroundings, sources: Sequence[Source], layout: Layout) -> dict[str, str]:
    names = packages.needed(layout.files, (source.entrant for source in sources))
    parts = (name for source in sources for name in source.known.seen if name.startswith(PACKAGE))
    names.update(part.removeprefix(PACKAGE) for part in parts)
    return packages.installed(names) | {
        name: version for name, version in was.versions.items() if name in names
    }


def _requirements(versions: dict[str, str]) -> str:
    """The text of requirements.txt.

    What did not come from an index is a comment, since a stranger may hold its name there.
    """

    def is_from_index(name: str) -> bool:
        found = next(iter(distributions(name=name)), None)
        if name in (packages.PYTHON, packages.NEGOBUS) or found is None:
            return False
        return found.read_text("direct_url.json") is None or "conda" in (found.read_text("INSTALLER") or "")

    return "".join(
        f"{'' if is_from_index(name) else '# '}{name}=={version}\n" for name, version in versions.items()
    )


def _versions(
    store: Store, sources: Sequence[Source], edited: Collection[object]
) -> Iterator[tuple[str, str]]:
    """The stored versions that a reproduction should match.

    That of an entrant whose files were cleaned cannot, and is left out.
    """
    keys = [version_key(index) for index, source in enumerate(sources) if source.files.isdisjoint(edited)]
    for key in (*keys, *PREDICTOR_KEYS):
        if version := store.meta(key):
            yield key, version


def _as_bundled(row: Row, plan: Plan, cleaner: Cleaner) -> Row:
    seating = plan.numbering.seating(row.id)
    entrants = [plan.settings.entrants[index] for index in seating.entrants]
    return replace(
        row,
        scenario=plan.scenarios[seating.scenario].name,
        agents=tuple(entrant.name for entrant in entrants),
        params=tuple(entrant.params for entrant in entrants),
        fault=cleaner.fault(row.fault),
    )


def _changes(cleaner: Cleaner) -> Iterator[str]:
    for name in cleaner.without_secrets:
        yield f"What may be secret was taken out of {name}."
    for name in cleaner.without_paths:
        yield f"A path of this machine in {name} was made relative."


def _gaps(store: Store, sources: Sequence[Source], layout: Layout, model: Path | None) -> Iterator[str]:
    """What the bundle lacks, or cannot vouch for."""
    for file in sorted(layout.left_out - layout.files):
        yield f"{file} is left out, since no relative path leads its agent to it."
    for entrant, _, _, known in sources:
        if any(is_installed(seen.path) for seen in known.seen.values()) and not entrant.kind.needs_negmas:
            yield f"{entrant.title} uses an installed package, of which only the version is bundled."
        if written := sorted({path.name for path in map(Path, known.outputs) if not _was_scratch(path)}):
            yield f"What {entrant.title} wrote is left out, even if it also reads it: {listed(written, 4)}."
        if entrant.kind.files is Files.CLASS_PATH:
            yield f"The Java classes of {entrant.title} are left out: whoever reproduces it needs GENIUS_JAR."
    if not Surroundings.stored(store).versions:
        yield "This run is too old to record its packages and its agents' helpers, so they are bundled as they are now."
    if model is None and (version := store.meta(RESERVATION_PREDICTOR)) and version != Model().version:
        yield "The run's predictor model is not the one that ships now. To bundle it, name its file with --model."


def _was_scratch(path: Path) -> bool:
    """Whether it was a temporary file, such as the one that `tempfile` writes and deletes when torch is imported."""
    return path.parent.resolve() == Path(tempfile.gettempdir()).resolve() and not path.exists()
