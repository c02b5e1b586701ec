"""All that the context policy depends on, besides the log."""

from rolltop.context.reopening import Policy
from rolltop.context.tariffs import Tariff
from rolltop.core.record import Record
from rolltop.core.settings import ContextSettings


class Terms(Record, frozen=True):
    settings: ContextSettings
    policy: Policy
    tariff: Tariff
