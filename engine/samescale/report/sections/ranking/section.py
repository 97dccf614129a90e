"""The league table in the Summary, the paper and its own section."""

from collections.abc import Iterator

from samescale.findings.league import League
from samescale.messages import counted, listing, sentences
from samescale.report.document import Block, Heading, Paragraph, cite, formatted
from samescale.report.figures.league import deviation_figure, league_figure, pair_figure
from samescale.report.names import Names
from samescale.report.sections.method_section import MethodSection
from samescale.report.sections.prose import MOST_LISTED, count_word, spelled
from samescale.report.sections.ranking import tables


def _who_could_be(league: League, names: Names) -> str:
    def could_be(rank: int) -> list[str]:
        own = [place for place in league.places if place.best_rank <= rank <= place.worst_rank]
        return [names.groups[place.group] for place in own]

    def end(rank: int, word: str) -> str:
        name, n_others = names.groups[league.places[rank - 1].group], len(could_be(rank)) - 1
        if not n_others:
            return f"{name} is clearly {word}"
        return (
            f"{name} is {word}, though {spelled(n_others, 'other ' + names.results.sample.terms.noun)} could be"
        )

    return f"On {league.factor}, {end(1, 'highest')}; {end(len(league.places), 'lowest')}."


def _n_differing(league: League) -> str:
    return (
        f"{count_word(sum(pair.differs for pair in league.pairs))} of the {count_word(len(league.pairs))} pairs"
    )


def _movers(league: League, names: Names) -> str:
    """Each with its ranks by the leading method, by sum score and by alignment."""
    each = []
    for place in league.movers:
        ranks = {
            league.method: place.rank,
            "sum score": place.rank_by_sum,
            "alignment": place.rank_by_alignment,
        }
        by_method = ", ".join(f"{rank} by {method}" for method, rank in ranks.items() if rank)
        each.append(f"{names.groups[place.group]} ({by_method})")
    return listing(each, 4)


def _most_places(league: League) -> str:
    most = max(place.spread_of_ranks for place in league.places)
    return "one place" if most == 1 else f"{count_word(most)} places"


def _is_checked(league: League) -> bool:
    return any(place.rank_by_sum or place.rank_by_alignment for place in league.places)


def _methods_agree(league: League) -> bool:
    return not any(place.spread_of_ranks for place in league.places)


def summary(names: Names) -> Iterator[Block]:
    leagues = names.results.leagues
    if leagues and not names.results.sample.is_ordered:
        yield Heading("The ranking")
        texts = [_who_could_be(league, names) for league in leagues[:2]]
        movers = dict.fromkeys(names.groups[place.group] for league in leagues for place in league.movers)
        if movers:
            texts.append(f"The method makes a difference to the rank of {listing(movers, 4)}.")
        yield Paragraph(
            sentences([*texts, "Report the ranges of ranks in the league table, not single ranks."])
        )


def blocks(names: Names) -> Iterator[Block]:
    for league in names.results.leagues:
        yield Heading(f"The ranking on {league.factor}")
        texts = [_who_could_be(league, names), f"In {_n_differing(league)}, the two groups clearly differ."]
        if league.movers:
            texts.append(f"The rank depends on the method for {_movers(league, names)}.")
        elif _is_checked(league) and _methods_agree(league):
            texts.append("All methods give the same order.")
        elif _is_checked(league):
            texts.append(f"No group moves by more than {_most_places(league)} between the methods.")
        yield Paragraph(sentences([*texts, "None of this depends on which group is the reference."]))
        yield league_figure(league, names)
        yield tables.league_table(league, names)
        yield pair_figure(league, names)
        yield tables.pair_table(league)
        yield Heading(f"Where the trouble is on {league.factor}")
        yield from _sets(league, names)
        yield from tables.departing_tables(league, names)
        for scale in names.results.scales:
            if scale.name == league.factor and scale.deviations:
                yield deviation_figure(scale, names)
                yield tables.deviation_table(scale, names)


def _sets(league: League, names: Names) -> Iterator[Paragraph]:
    sets = league.trouble.comparable_sets
    if not sets:
        yield Paragraph("No two groups can be compared as they are: each differs from the others on some item.")
    elif len(sets[0]) == len(league.places):
        yield Paragraph("No bias was found between any of the groups.")
    else:
        yield Paragraph(
            "These are the largest sets of groups within which no bias was found, so that they can be compared "
            "as they are. The data suggested them, and an analysis of one set alone can still find some."
        )
        for position, groups in enumerate(sets):
            members = listing((names.groups[group] for group in groups), len(groups))
            text = f"Set {position + 1}, of {counted(len(groups), 'group')}: {members}."
            yield Paragraph(text, action=tables.set_branch(league, position))


def _procedure(names: Names) -> Iterator[str]:
    if leagues := names.results.leagues:
        yield (
            "To rank the groups, we expressed each latent mean against the unweighted average of all groups, "
            "in units of their average SD, so that no result depended on the reference group. We tested all "
            f"{count_word(len(leagues[0].pairs))} pairs of groups with the sampling error and the linking "
            "error, and adjusted for their number (Holm, 1979). Here, the items' variation behind the "
            "linking error was pooled over the groups, and a group kept its own where that was larger. A "
            "group's plausible ranks were those that its significant differences left open; together they "
            f"form a simultaneous {tables.confidence(names)} confidence set."
        )


def results(names: Names) -> Iterator[Block]:
    if leagues := names.results.leagues:
        yield Heading("Ranking of the groups", minor=True)
    for league in leagues[:MOST_LISTED]:
        table = tables.league_table(league, names)
        texts = [
            f"{cite(table)} ranks the groups on {league.factor}.",
            f"After adjustment, the means differed in {_n_differing(league)}.",
        ]
        if any(place.rank_by_alignment for place in league.places):
            texts.append(
                f"They correlated at {formatted(league.alignment_r, 'loading')} with the aligned means."
            )
        if league.movers:
            texts.append(f"The rank depended on the method for {_movers(league, names)}.")
        elif _is_checked(league) and _methods_agree(league):
            texts.append("All methods gave the same order.")
        elif _is_checked(league):
            texts.append(f"No group moved by more than {_most_places(league)} between the methods.")
        yield Paragraph(sentences(texts))
        yield table
    if len(leagues) > MOST_LISTED:
        yield Paragraph("The supplement ranks the groups on the other factors.")


SECTION: MethodSection = MethodSection(
    name="ranking",
    title="The ranking of the groups",
    tab="Ranking",
    blocks=blocks,
    summary=summary,
    after_criteria=_procedure,
    further_results=results,
)
