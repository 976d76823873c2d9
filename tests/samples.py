"""Small scenarios whose numbers can be checked in the head."""

from negobus_schemas.scenario import Additive, DiscreteIssue, Profile, Scenario, Table


def pie(slices=10, reservation=(0.0, 0.0), discount=(1.0, 1.0)):
    """One issue: the first side's share k is worth k / slices to it, and the rest to the other."""
    shares = tuple(k / slices for k in range(slices + 1))
    return Scenario(
        "pie",
        (DiscreteIssue("share", tuple(range(slices + 1))),),
        (
            Profile("first", Additive((Table(1.0, shares),)), reservation[0], discount[0]),
            Profile("second", Additive((Table(1.0, shares[::-1]),)), reservation[1], discount[1]),
        ),
    )


def secretive():
    """Each private number is one that nothing else could produce, so a leak shows as text."""
    return Scenario(
        "secretive",
        (DiscreteIssue("colour", ("red", "green", "blue")),),
        (
            Profile("north", Additive((Table(1.0, (0.911117, 0.522227, 0.133337)),)), 0.144447, 0.955557),
            Profile("south", Additive((Table(1.0, (0.166663, 0.577773, 0.988883)),)), 0.199993, 0.912343),
        ),
    )
