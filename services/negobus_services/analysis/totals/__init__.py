"""The adding up behind `Standings`, in one pass over a run's rows: by scenario, by role and by series."""
