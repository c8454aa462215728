"""Synthetic cohorts in the shapes of the kidney, liver, intensive care and thrombosis papers."""

import numpy as np
import pandas as pd

from engine.demos.simulation import Made, Simulation, usual_values
from engine.recipe import DerivedScore, Join, Labs, Outcome, Recipe, ScoreInput, Source


def kidney_transplants(seed: int = 0) -> Made:
    """146 x 40, measured a month after transplant."""
    cohort = Simulation(146, seed)
    cohort.numbers(
        "age, years, 20, 55; donor age, years, 25, 65; BMI, kg/m2, 18, 32; months on dialysis, months, 3, 70"
    )
    cohort.category("Sex", {"Female": 38, "Male": 62})
    cohort.numbers(
        """creatinine, umol/L, 65, 280; urea, mmol/L, 4, 20; urine protein, g/day, 0.05, 1.5; haemoglobin, g/L, 90, 145;
        white cells, 10^9/L, 4, 13; platelets, 10^9/L, 140, 380; lymphocytes, %, 10, 38; ESR, mm/h, 3, 40;
        glucose, mmol/L, 4, 8; cholesterol, mmol/L, 3.6, 7.4; total protein, g/L, 56, 78; albumin, g/L, 33, 48;
        ALT, U/L, 10, 80; AST, U/L, 10, 55; bilirubin, umol/L, 5, 24; potassium, mmol/L, 3.6, 5.5;
        sodium, mmol/L, 133, 146; calcium, mmol/L, 2.1, 2.7; phosphate, mmol/L, 0.6, 1.5; uric acid, umol/L, 240, 520;
        systolic pressure, mmHg, 110, 165; diastolic pressure, mmHg, 65, 100; cold ischaemia, hours, 0.8, 16;
        tacrolimus trough, ng/mL, 5, 14""",
        missing=0.02,
    )
    cohort.flags(
        """deceased donor, 15; diabetes, 12; glomerulonephritis, 60; hepatitis B, 8; hepatitis C, 14; CMV positive, 70;
        EBV positive, 75; urinary infection, 18; induction therapy, 65; on mycophenolate, 85; smoker, 20"""
    )
    effects = {
        "Creatinine": 1.3,
        "Urine protein": 0.9,
        "Haemoglobin": -0.7,
        "Donor age": 0.6,
        "Hepatitis C": 0.5,
    }
    cohort.columns["Graft"] = cohort.outcome(effects, {"Functioning": 109, "Lost": 37})
    outcome, name = Outcome(column="Graft", event="Lost", label="losing the graft"), "synthetic-kidney.csv"
    return {name: cohort.table()}, Recipe(source=cohort.source(name), outcome=outcome)


def surgical_intensive_care(seed: int = 0) -> Made:
    """695 x 22, with the parts of the Glasgow Coma Scale."""
    cohort = Simulation(695, seed)
    cohort.numbers(
        """age, years, 22, 90; temperature, C, 34, 39; systolic pressure, mmHg, 80, 200;
        diastolic pressure, mmHg, 45, 112; heart rate, /min, 55, 145; respiratory rate, /min, 10, 31;
        urine output, mL/day, 500, 8000;
        bilirubin, mg/dL, 0.2, 2.5; sodium, mmol/L, 126, 158; potassium, mmol/L, 2.7, 5.2; BUN, mg/dL, 5, 55;
        creatinine, mg/dL, 0.45, 3; glucose, mg/dL, 75, 310; haematocrit, %, 21, 46; white cells, 10^9/L, 4, 23;
        pH, , 7.21, 7.56; bicarbonate, mmol/L, 14, 31; PaO2, mmHg, 55, 350""",
        missing=0.02,
    )
    cohort.category("Admission", {"Elective surgery": 25, "Medical": 15, "Emergency surgery": 60})
    parts = {"eye": (25, 8, 20, 47), "verbal": (50, 3, 2, 6, 39), "motor": (14, 7, 3, 6, 20, 50)}
    for part, shares in parts.items():
        cohort.category(f"GCS {part}", {str(points): share for points, share in enumerate(shares, 1)})
    # Either extreme of pressure and sodium is dangerous, which only a curved model can learn.
    cohort.latent |= {"extreme": cohort.latent["Systolic pressure"] ** 2 + cohort.latent["Sodium"] ** 2}
    effects = {"GCS motor": -1.1, "GCS eye": -0.5, "Age": 0.7, "pH": -0.5, "Creatinine": 0.4, "extreme": 0.45}
    cohort.columns["Status at 30 days"] = cohort.outcome(effects, {"Alive": 75, "Dead": 25})
    gcs = DerivedScore(
        score="gcs", column="GCS", inputs={part: ScoreInput(column=f"GCS {part}") for part in parts}
    )
    outcome, name = (
        Outcome(column="Status at 30 days", event="Dead", label="death within 30 days"),
        "synthetic-icu.csv",
    )
    return {name: cohort.table()}, Recipe(
        source=cohort.source(name), outcome=outcome, scores=[gcs], clinical_score="GCS"
    )


_LIVER_TESTS = {
    "INR": (0.95, 3.9), "Bilirubin": (0.7, 25), "Creatinine": (0.5, 3), "Lymphocytes": (6, 48), "Platelets": (22, 210),
    "WBC": (1.4, 13), "Magnesium": (1.2, 2.2), "Sodium": (126, 147), "Potassium": (3, 5), "Albumin": (2, 4),
    "AST": (22, 260), "ALT": (12, 160), "Haemoglobin": (7, 14), "CRP": (1, 70),
}  # fmt: skip


def liver_transplants(seed: int = 0) -> Made:
    """538 transplants over ten years, and a long table of the blood tests before each."""
    n_patients, cohort = 538, Simulation(538, seed)
    rng = cohort.rng
    cohort.numbers("age, years, 33, 70; height, cm, 150, 182; weight, kg, 46, 90")
    cohort.category("Sex", {"Female": 25, "Male": 75})
    cohort.category("Hepatitis", {"None": 20, "B": 55, "C": 25})
    cohort.flags("hepatocellular carcinoma, 40; living donor, 75")
    operated = pd.Timestamp("2004-01-01") + pd.to_timedelta(np.sort(rng.integers(0, 3652, n_patients)), "D")
    ids, results = cohort.table()["Synthetic ID"].to_numpy(), []
    for test, usual in _LIVER_TESTS.items():
        level = cohort.draw(test)
        patient, day = np.nonzero(rng.random((n_patients, 20)) < 0.3)
        # The further from surgery, the less a result says about the patient's state on the day.
        values = usual_values(level[patient] + rng.normal(0, 0.2 + 0.07 * day), *usual)
        names = np.where((test == "Sodium") & (operated.year[patient] < 2008), "Na", test)
        dates = operated[patient] - pd.to_timedelta(day + 1, "D")
        results.append(
            pd.DataFrame({"Synthetic ID": ids[patient], "Date": dates, "Test": names, "Result": values})
        )
    effects = {
        "INR": 0.9,
        "Lymphocytes": -0.7,
        "Platelets": -0.5,
        "WBC": 0.5,
        "Magnesium": -0.4,
        "Creatinine": 0.4,
    }
    early = cohort.outcome(effects, {"No": 91, "Yes": 9}) == "Yes"
    death = np.where(early, rng.integers(0, 31, n_patients), 31 + rng.exponential(6000, n_patients).round())
    followed = (pd.Timestamp("2014-01-10") - operated).days
    patients = cohort.table().assign(
        **{
            "Transplant date": operated,
            "Died": death <= followed,
            "Days followed": np.minimum(death, followed),
        }
    )

    main, long = "synthetic-liver-patients.csv", "synthetic-liver-labs.csv"
    labs = Labs(
        name="Blood tests", source=Source(path=long), patient="Synthetic ID", time="Date", test="Test", value="Result",
        start=-9, end=-1, summaries=["mean"], rename={"Na": "Sodium"},
    )  # fmt: skip
    meld = {
        name: ScoreInput(column=f"{name.title()}_mean", unit="mg/dL") for name in ("bilirubin", "creatinine")
    }
    scores = [
        DerivedScore(score="meld", column="MELD", inputs=meld | {"inr": ScoreInput(column="INR_mean")}),
        DerivedScore(
            score="bmi",
            column="BMI",
            inputs={name: ScoreInput(column=name.title()) for name in ("height", "weight")},
        ),
    ]
    recipe = Recipe(
        source=cohort.source(main),
        patient="Synthetic ID",
        time_zero="Transplant date",
        labs=[labs],
        scores=scores,
        clinical_score="MELD",
        outcome=Outcome(column="Died", event="True", label="death", time="Days followed", horizon=30),
        windows=[(-20, -1), (-9, -1), (-3, -1), (-20, -10)],
    )
    return {main: patients, long: pd.concat(results).sort_values(["Synthetic ID", "Date"])}, recipe


def thrombosis_clinic(seed: int = 0) -> Made:
    """Three tables, of which 262 examinations have routine labs on the same day."""
    n_patients, cohort = 400, Simulation(400, seed)
    rng = cohort.rng
    cohort.category("Sex", {"Female": 85, "Male": 15})
    cohort.numbers("age, years, 18, 70")
    personal = list(cohort.columns)
    cohort.numbers("aCL IgG, GPL, 0.5, 60; aCL IgM, MPL, 0.8, 20; aCL IgA, APL, 1, 30; ANA titre, , 4, 4000")
    cohort.flags("lupus anticoagulant, 22; KCT prolonged, 15; RVVT prolonged, 18")
    special = [name for name in cohort.columns if name not in personal]
    cohort.numbers(
        """AST, U/L, 10, 70; ALT, U/L, 6, 80; LDH, U/L, 200, 850; albumin, g/dL, 3, 4.9; uric acid, mg/dL, 2.2, 7;
        creatinine, mg/dL, 0.4, 1.3; cholesterol, mg/dL, 120, 290; white cells, 10^9/L, 2.8, 13;
        haemoglobin, g/dL, 8.8, 15.2; platelets, 10^9/L, 90, 420; APTT, s, 26, 55; IgG, mg/dL, 800, 3100;
        C3, mg/dL, 35, 115; C4, mg/dL, 7, 45; CRP, mg/dL, 0.1, 6""",
        missing=0.08,
    )
    routine = [name for name in cohort.columns if name not in personal + special]
    effects = {"aCL IgG": 1.1, "Lupus anticoagulant": 0.9, "Platelets": -0.8, "APTT": 0.6, "C4": -0.4}
    grade = cohort.outcome(effects, {"None": 86, "Mild": 2, "Severe": 5, "Most severe": 7})
    everything = cohort.table().assign(
        Date=pd.Timestamp("1994-01-01") + pd.to_timedelta(rng.integers(0, 1800, n_patients), "D")
    )
    labs = everything[["Synthetic ID", "Date", *routine]]
    labs = labs.assign(
        Date=labs["Date"] - pd.to_timedelta(np.where(rng.permutation(n_patients) < 262, 0, 20), "D")
    )
    tables = {
        "synthetic-examinations.csv": everything[["Synthetic ID", "Date", *special]].assign(Thrombosis=grade),
        "synthetic-routine-labs.csv": labs,
        "synthetic-patients.csv": everything[["Synthetic ID", *personal]],
    }
    examined, tested, people = map(cohort.source, tables)
    groups = {"No thrombosis": ("None",), "Thrombosis": ("Mild", "Severe", "Most severe")}
    recipe = Recipe(
        source=examined,
        patient="Synthetic ID",
        time_zero="Date",
        joins=[
            Join(name="Routine labs", source=tested, patient="Synthetic ID", date="Date", required=True),
            Join(name="Patients", source=people, patient="Synthetic ID"),
        ],
        outcome=Outcome(column="Thrombosis", groups=groups, event="Thrombosis", label="thrombosis"),
        subset=personal + routine,
    )
    return tables, recipe
