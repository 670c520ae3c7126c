"""The default learner on public tables, against the peers' figures."""

import pytest

from tests.benchmarks import forecasts


def test_a_pooled_panel_beats_the_mean(shared):
    assert forecasts.panel(shared, pool=True) <= 0.895


def test_pooled_quantiles_beat_the_hub_s_ensemble(shared):
    assert forecasts.influenza(shared, pool=True) <= 0.925


@pytest.mark.parametrize("market", ["epf_belgium", "epf_nordpool"])
def test_day_ahead_bands_cover_and_beat_adaptive_conformal_ones(shared, market):
    ratio, coverage = forecasts.bands(shared, market)
    assert ratio <= 1
    assert 0.89 <= coverage <= 0.91
