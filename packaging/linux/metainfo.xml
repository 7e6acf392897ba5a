<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>app.clew.Clew</id>
  <name>Clew</name>
  <summary>Desktop workbench for Hermes Agent</summary>
  <metadata_license>MIT</metadata_license>
  <project_license>MIT</project_license>
  <description>
    <p>
      Clew shows what a Hermes home does unattended, lets its owner change that safely, and turns work that the agent
      repeats into flows that run the same way from a canvas, a terminal, a chat or a schedule.
    </p>
    <ul>
      <li>Build flows of tools, models and media on a node canvas</li>
      <li>See crons, webhooks and skills as chains of steps, and edit them in place</li>
      <li>Keep your own changes to a skill when its source is updated</li>
      <li>Replay the tool calls of a chat without a model</li>
    </ul>
  </description>
  <launchable type="desktop-id">clew.desktop</launchable>
  <provides>
    <binary>clew</binary>
  </provides>
  <content_rating type="oars-1.1"/>
</component>
