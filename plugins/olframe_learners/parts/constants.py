"""The tuned numbers of `auto` and of its parts. Only guards against rounding lie elsewhere."""

# The rule at the top.
DOUBT = 0.5
"""A member gets weight only once its lead over the mix is this many standard deviations."""
HEAD_START = 1.0
"""The favourite's lead at the start, in units of the largest regret."""
DECISIVE = 4.0
"""The mix is played alone once it leads the favourite by this many rows' usual loss."""
TAX = 0.1
"""In round t that lead loses this much of the usual loss, over √t."""
LEAST_GAIN = 0.01
"""The next row's forecast leaves the kept model only to save this share of the loss."""
BUDGET = 16.0
"""Playing the favourite may cost this many rows' peak loss, and the tax on that loss besides."""
LEAP = 3.0
"""A round's regrets are scaled down to at most this many times the largest so far."""
MOST_EMPHASIS = 1e12
"""How much more than the first rounds a later one may count, once the loss has fallen."""
HORIZONS = 6
"""Horizons are judged in this many bands: 1, 2 to 4, 5 to 16, 17 to 64, and so on."""
KEPT_SHARE = 1 / 32
"""The kept model averages weights over about this share of the rounds, the latest."""
LEAST_WEIGHT = 1e-3
"""An averaged weight below this is dropped, so that a sparse member's zeros stay exact."""

# Wild data.
SETTLED = 8
"""How many values it takes to call another wild."""
WILD_LABEL = 4.0
"""A label is wild if its error is this many times the largest of late."""
WILD_EXPERT = 20.0
"""A forecast is wild if it lies this many usual errors, and spreads, from the median."""
WILD_FEATURE = 5.0
"""A value is wild if it lies this many times its feature's range outside that range."""
VERY_WILD = 10.0
"""A value this many times further out than that does not widen the range."""
ALIKE = 4.0
"""Extremes are of one kind if their sizes are within this factor."""
LONGEST_GLITCH = 3
"""More wild rows in succession than this are a real change."""
OPENING = 16
"""The first rows cannot be judged as they come, so they are audited after this many."""
WILD_OPENING_LABEL, WILD_OPENING_FEATURE = 30.0, 100.0
"""In that audit, a value is wild if it lies this many times further out than the others."""
OPENINGS = 2
"""How often an audit may have the learner start again."""

# The members on experts.
FORGETTING = 1.0
"""In `inverse-loss`, round t counts as t to this power."""
STEADY_FORGETTING, DRIFT = 10.0, 0.03
"""The parameters of the two regressions."""
FORGETTING_DELAY = 50
"""A regression forgets as if this many rounds had gone before the first."""
MOST_EXPERTS = 128
"""With more experts than this, `regression` learns a bias and a slope, but no weights."""
BIAS_PRIOR = 1.0
"""The prior variance of the bias and of the slope, in squared errors, for a `prior` of 1."""
HUBER = 4.0
"""What follows recent errors counts none as more than this many usual ones."""
USUAL_SPREADS = 3.0
"""Where experts differ by more than this many times the usual, corrections are scaled down."""
LEAST_RATE_SHARE = 0.5
"""For clipping a rate, no expert counts as lower than this share of the experts' mean."""
ERROR_MEMORIES = (1.0, 4.0, 24.0)
"""`autocorrect` looks at the mean error of about this many rows."""
OCTAVES = 10
"""It has a fit for each of this many ranges of horizons: 1, 2, 3 to 4, 5 to 8, and so on."""
AUTOCORRECT_PRIOR = 4.0
"""Its coefficients start at 0, as firmly as this many rows would put them there."""

# On features.
MOST_FEATURES = 40
"""A stream is narrow while it has no more features than this: the filters then take them all."""
SUREST = 3.0
"""After t rounds, the next row's logit is at most this plus ln t in size."""
CLIPPING_VOTES = 0.3
"""Forecasts are held to the labels' range while the rows in which that helped outnumber those in
which it hurt by this much. The count fades."""
WARM_UP = 64
"""The kept model's loss is measured from this round on."""
FAR_BETTER_FIT = 10.0
"""Least squares is kept alone while its expected loss is this many times below the others'."""
AMPLE_ROWS = 20
"""With this many rows for each feature, least squares needs no shrinking."""
SNAPSHOT_GROWTH, SNAPSHOT_WORK = 1.02, 12
"""The play joins the tail average when the rounds have grown by the first factor, and the rows
since the last time have held the second number of values for each feature."""
SNAPSHOTS = 4
"""The average remembers about this many plays, and is frozen after as many."""
TEST_SHARE = 1 / 16
"""The frozen models are compared over about this share of the rounds."""
SIGNIFICANT, NEARLY_AS_GOOD, FAR_BETTER = 2.0, 1.1, 2.0
"""The average is kept if it leads by the first number of standard deviations, and if its loss is
either within the second factor of the next row's, or the third factor below the steady model's."""

# The batch ridge fit. A count of rows is for each feature.
FEWEST_REFITTED, MOST_REFITTED = 8, 512
"""It runs on this many features. With the labels' own units, it starts where the filters stop."""
REFIT_GROWTH = 0.15
"""It is redone when the rows have grown by this share of their number, or of the features'."""
BLOCK_ROWS, BLOCK_NUMBERS = 32, 2**20
"""It keeps no more rows than the first, and no more numbers in all than the second."""
SHORT_TRIAL, LONG_TRIAL = 16, 128
"""It ends after the second number of rows, or after the first if it has no share, unless it still
saves `LEAST_GAIN` of the loss."""
TRIAL_FITS = 2
"""It has no share until this many of its fits have been scored."""
SCARCE_SHARE, USUAL_SHARE, SHARE_PRIOR = 0.3, 0.7, 4.0
"""Its share's prior mean with fewer rows than features, and with more; and its precision."""
LEAST_SHARE, LAST_SHARE = 0.3, 0.05
"""A smaller share is dropped, so that zeros stay exact: while it runs, and once it has ended."""
REFIT_FORGETTING = 3.0
"""In the evidence for its share, round t counts as t to this power."""
RIDGE_STEPS = 6
"""A fit takes at most this many Newton steps."""
LEAST_PENALTY, LEAST_LOGIT_PENALTY, MOST_PENALTY = 1e-7, 0.02, 100.0
"""The penalty is worth at least one of the first two in rows, and at most the third times all."""
OVERSHOOT, PENALTY_LEAP, SETTLED_PENALTY = 1.5, 30.0, 1.15
"""MacKay's factor on the penalty creeps, so it is raised to the first power. It is held within the
second number, and the fit stops once it is within the third."""
LOGIT_BOLDNESS = 0.6
"""Laplace's approximation asks too much penalty where classes nearly part. It is scaled by this."""

# The member `active-set`.
MOST_ACTIVE = 47
ADMISSION = 3.0
"""The odds at which a feature joins the active set."""
LEAST_SQUARED_SCORE = 2.0
"""A coefficient whose estimate lies fewer squared deviations from 0 is 0, whatever its odds."""
LEAST_BAR, MOST_BAR, PLAIN_POWER = 0.03, 30.0, 150.0
"""The odds below which a coefficient is 0 lie between the first two, and are 1 at the third."""
WIDEST_LOGIT_SLAB = 9.0
"""Features that part the classes bound no coefficient, and would widen the slab without end."""
FIRST_SLAB, FIRST_NOISE_ROUNDS = 0.25, 30
"""The slab starts at the first share of the noise, as that is over the second number of rounds."""
ACTIVE_FORGETTING, FORGETTING_PERIOD = 0.5, 8
"""Round t counts as t to the first power, since early rounds were fitted with the wrong features.
That is seen to once in the second number of rounds."""
FEWEST_SEARCHED, MOST_SEARCHED, LEAST_DENSITY = 15, 2**14, 1 / 8
"""The first rows are kept for a batch search on this many features, if this share is not 0."""
MOST_OPENING_ROWS, MOST_OPENING_NUMBERS = 2048, 2**22
SCARCE_ROWS, SCARCE_GROWTH, AMPLE_GROWTH = 400, 1.12, 1.6
"""The search is redone when the rows have grown by the second factor while they are fewer than the
first number and than twice the features, and later by the third."""
SETTLED_SEARCH = 2.5
"""It ends once it has found the same features while the rows grew by this factor."""
SEARCHING_SWEEPS, SWEEPS, CHALLENGERS = 10, 13, 8
"""It sweeps boldly, then soberly, and then tries this many features jointly with the active."""
FIRST_SPREAD_SHARE, LEAST_CHANCE, LEAST_FREEDOM = 1 / 6, 0.02, 0.3
"""Its slab starts at the first share of the targets' variance. A coefficient less likely than the
second is 0, and the third share of the rows is always left to measure the noise."""

# The member `meta-descent`.
SETTLING_GAIN, TRACKING_GAIN = 1.0, 3.0
"""Its two gains at the start, for a row of norm 1."""
META_RATE, MOST_LOG_GAIN = 0.3, 12.0
"""The step in a gain's logarithm, and how far that may stray."""
HEADWAY = 10.0
"""Steps that fall with the rounds start as if this many had passed."""
INTERCEPT_INFORMATION, LOGIT_INFORMATION = 0.01, 0.3
"""How many rows its intercepts' start is worth."""

# The member `kalman`. Variances are in units of the noise.
FILTER_SETTINGS = (
    (1000.0, 0.0, 0.0, True),
    (10.0, 0.0, 0.0, False),
    (0.3, 0.0, 0.0, True),
    (100.0, 1e-4, 1e-4, False),
    (100.0, 1e-2, 1e-2, True),
    (1.0, 0.1, 0.5, True),
)
"""Each filter's prior, the drifts of its slopes and its level, and whether it learns the centre."""
INTERCEPT_PRIOR, LOGIT_INTERCEPT_PRIOR, HINT_SHARE = 100.0, 1.0, 0.1
"""The intercept's prior, and the share of the slopes' prior that another member's forecast gets."""
MOST_INVITED, SECURE_EVIDENCE = 14, 9.0
"""On a wide stream it seats this many features. One with such a squared score keeps its seat."""
VERY_WIDE = 4 * MOST_FEATURES
"""With more features than this, those seated merely for coming first give up their seats."""
SCALE_FALL, SCALE_RISE, CENTRE_SHIFT = 0.5, 1.4, 0.3
"""An input's prior is set again when its scale changes by these factors, and its centre when its
mean moves by this share of its scale."""
DWARFED = 1000.0
"""An input is learned afresh when its scale changes by this factor."""
DOUBT_SHARE = 1 / 4
"""A logit's uncertainty is averaged over about this share of the rounds."""

# Scales, losses and averages.
RECENT_ROUNDS, RECENT_SHARE = 10, 1 / 10
"""A recent average remembers this many rounds, and this share of all."""
DENSE_SHARE = 0.99
"""A feature is centred while it is other than 0 in this share of the rows."""
SCALE_JUMP = 4.0
"""A feature has jumped if one row raises its variance by this factor."""
STIFFEST = 1e4
"""No row counts for more than this many ordinary ones, or a filter would lose its precision."""
NEWTON_STEPS, SMALL_MOVE, SETTLED_MODE = 30, 0.01, 0.05
"""A round's parabola is sought in at most this many steps. A logit that moves less than the second
number needs none, and a rate's logarithm is found to within the third."""
CENTRE_HUBER = 2.0
"""A lane that learns the labels' centre counts no error as more than this many usual ones."""
MARGIN_RATE, MARGIN_MEMORY = 1.5, 4.0
"""A margin's step size, and the fewest rounds over which its error is averaged."""
TEST_ROUNDS = 30
"""The frozen models are compared over this many rounds more than `TEST_SHARE` gives."""
