site_name: manifoldkit
site_description: Nonsmooth optimization on manifolds

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]

markdown_extensions:
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

validation:
  omitted_files: warn
  anchors: warn

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: {warn_missing_types: false}
            filters: ["!^_"]
            members_order: source
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            merge_init_into_class: true
            separate_signature: true

nav:
  - Getting started: index.md
  - Guide:
      - Defining a problem: defining.md
      - Choosing a step: steps.md
      - Reading a result: results.md
      - Diagnostics: diagnostics.md
      - Sweeps and plots: experiments.md
      - Inputs and limits: inputs.md
      - scikit-learn and pymanopt: neighbours.md
      - The course: course.md
  - The three problems:
      - Subspaces: problems/subspace.md
      - Dictionaries: problems/dictionary.md
      - Matrix completion: problems/completion.md
  - Benchmarks:
      - Method and core: benchmarks/index.md
      - Subspaces: benchmarks/subspace.md
      - Dictionaries: benchmarks/dictionary.md
      - Matrix completion: benchmarks/completion.md
  - API reference:
      - Core: api/core.md
      - Manifolds: api/manifolds.md
      - Diagnostics: api/diagnostics.md
      - Problems: api/problems.md
      - Tools: api/tools.md
  - Architecture and contributing: contributing.md
  - References: references.md
