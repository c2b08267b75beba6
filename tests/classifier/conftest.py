from tests.trainer.models import exported, multi_label, trained

__all__ = ["exported", "multi_label", "trained"]
