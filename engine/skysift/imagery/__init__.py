"""Finding and reading photos and orthomosaics."""
