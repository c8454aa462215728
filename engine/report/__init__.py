"""The evidence as exhibits, which the screens and the committee pack both show, and the pack itself."""
