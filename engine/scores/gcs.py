"""The Glasgow Coma Scale."""

from engine.scores.score import Input, Score

GCS = Score(
    name="gcs",
    label="Glasgow Coma Scale",
    citation="Teasdale and Jennett, Lancet 1974",
    clamps="Nothing is clamped. A part that is untestable, or outside its range, gives no total.",
    inputs=(
        Input("eye", "Eye opening (1-4)", possible=(1, 4)),
        Input("verbal", "Verbal response (1-5)", possible=(1, 5)),
        Input("motor", "Motor response (1-6)", possible=(1, 6)),
    ),
    formula=lambda eye, verbal, motor: eye + verbal + motor,
    forecast=False,
)
