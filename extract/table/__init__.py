"""From a run's derivations to a scored rule table."""
