"""Which of two labels is positive, when a job's first runs have met only one.

Such a job has a *mirror*: the same job, taught the same tables with the lone label on the other
side. The second label shows which of the two a single run over all the rows would have been.
"""

from collections.abc import Callable

from olframe.data.classes import Classes
from olframe.data.reader import Reader
from olframe.jobs.job import Job


def is_undecided(job: Job) -> bool:
    schema, binary = job.group.schema, job.group.games[0].loss.binary
    return binary and len(schema.classes.names) < 2 and schema.options.positive is None


def settle_sides(
    job: Job, reader: Reader, again: Callable[[], Job], teach: Callable[[Job], None] | None
) -> Job:
    """The job to play this table on. `again` opens another like the one given.

    Without a way to `teach` the table to a mirror, there is no later run that could need one.
    """
    known = job.group.schema.classes
    assert isinstance(known, Classes)
    met, mirror, job.mirror = reader.classes_ahead(known), job.mirror, None
    if len(met.names) == 2:
        choices = [job, mirror] if mirror else [job]
        return next((it for it in choices if it.group.take_sides(met.in_order())), job)
    job.group.take_sides(met)
    if met.names and teach:
        mirror = mirror or again()
        if mirror.group.take_sides(Classes(met.negative, met.positive)):
            teach(mirror)
            job.mirror = mirror
    return job
