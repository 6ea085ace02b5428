from .job import Alignment as Alignment
from .job import align_words as align_words
from .model import AlignmentModel as AlignmentModel
from .model import load_model as load_model
from .settings import AlignmentSettings as AlignmentSettings
