"""Settings, and the pipeline that joins the stages."""
