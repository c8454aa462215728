from .added_value import can_double as can_double
from .audit import audit_groups as audit_groups
from .comparison import ValidationResult as ValidationResult, recommend as recommend
from .estimates import Interval as Interval
from .tasks import Task as Task
