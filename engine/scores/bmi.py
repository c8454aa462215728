"""Body mass index, in kg/m²."""

from engine.scores.measurements import HEIGHT, WEIGHT
from engine.scores.score import Score

BMI = Score(
    name="bmi",
    label="BMI",
    citation="Keys et al., J Chronic Dis 1972",
    clamps="Nothing is clamped.",
    inputs=(WEIGHT, HEIGHT),
    formula=lambda weight, height: weight / (height / 100) ** 2,
    forecast=False,
)
