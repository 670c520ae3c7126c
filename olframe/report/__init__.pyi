from .folder import claim as claim, remake as remake, write as write
from .forecasts import ForecastRecorder as ForecastRecorder
from .record import Record as Record, Recorder as Recorder
