"""The parts of a page that is taken in at a glance: panels of rows, a bar chart and a week's calendar."""
