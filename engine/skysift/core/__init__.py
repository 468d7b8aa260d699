"""Value types, errors and progress, shared by everything else."""
