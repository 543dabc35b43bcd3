"""A client for Frazil's API: jobs, their tables and maps as NumPy arrays, and results from other programs."""

from .arrays import Map, Table
from .client import Client
from .connection import FrazilError
from .job import Job, JobFailedError
from .project import Project

__all__ = ["Client", "FrazilError", "Job", "JobFailedError", "Map", "Project", "Table"]
