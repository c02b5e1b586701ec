"""All that the context policy depends on, besides the log."""

from rolltop.context.reopening import Policy
from rolltop.context.tariffs import Tariff
from rolltop.core.context_settings import ContextSettings
from rolltop.core.record import Record


class Terms(Record, frozen=True):
    settings: ContextSettings
    policy: Policy
    tariff: Tariff
