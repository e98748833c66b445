site_name: cellular-dsa-env
site_description: Reinforcement learning environments for dynamic spectrum access in cellular networks

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]

nav:
  - Quick start: index.md
  - Tutorial: tutorial.md
  - Guides:
      - interfaces.md
      - libraries.md
      - agents.md
      - policies.md
      - recipes.md
      - comparing.md
      - studies.md
      - plots.md
      - rendering.md
      - training.md
      - own-network.md
  - Reference:
      - environments.md
      - scenarios.md
      - data-files.md
      - reference-agents.md
      - cli.md
      - api.md
  - Results:
      - reproduction.md
      - leaderboard.md
      - performance.md
  - Background:
      - model.md
      - architecture.md
      - contributing.md

markdown_extensions:
  - admonition
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., agents, baselines]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            separate_signature: true
            members_order: source
            docstring_options: { warn_missing_types: false }

validation:
  anchors: warn
