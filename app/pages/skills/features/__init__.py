"""Each module here adds something to the Skills page, and names its `SkillFeature` as `FEATURE`."""
