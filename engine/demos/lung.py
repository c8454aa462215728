"""A synthetic cohort of the lung paper's shape: 3,684 transplants, 118 fields, three equal classes."""

from engine.demos.simulation import Made, Simulation
from engine.recipe import Outcome, Recipe

TRUE_EFFECTS = {
    "Recipient age": 0.7,
    "Recipient six-minute walk": -0.8,
    "Recipient creatinine": 0.5,
    "Recipient albumin": -0.5,
    "Recipient mean PA pressure": 0.45,
    "Recipient on a ventilator": 0.5,
    "Recipient diabetes": 0.4,
    "Donor age": 0.5,
    "Donor PaO2/FiO2": -0.45,
    "Ischaemic time": 0.55,
}
"""The only fields that affect the outcome, as log odds of more dependence for each standard deviation."""

_BLOOD = """
    sodium, mmol/L, 132, 146; potassium, mmol/L, 3.3, 5.2; creatinine, mg/dL, 0.45, 2.2;
    BUN, mg/dL, 6, 40; bilirubin, mg/dL, 0.2, 2.0; AST, U/L, 12, 110; ALT, U/L, 9, 100; INR, , 0.9, 1.5;
    haematocrit, %, 27, 48; platelets, 10^9/L, 130, 400; white cells, 10^9/L, 4, 17; glucose, mg/dL, 75, 190;
    pH, , 7.3, 7.49; PaCO2, mmHg, 30, 62; height, cm, 152, 190; weight, kg, 48, 102; heart rate, /min, 60, 115;
    systolic pressure, mmHg, 95, 155"""
_RECIPIENT = """
    six-minute walk, m, 130, 480; FEV1, % predicted, 15, 80; FVC, % predicted, 25, 85; DLCO, % predicted, 15, 58;
    oxygen at rest, L/min, 1, 10; mean PA pressure, mmHg, 14, 48; wedge pressure, mmHg, 4, 20;
    cardiac output, L/min, 3.2, 7.8; albumin, g/dL, 2.8, 4.7; CRP, mg/L, 1, 50; HbA1c, %, 4.8, 7.8;
    ejection fraction, %, 50, 70; panel-reactive antibody, %, 1, 30; days listed, days, 10, 700;
    vitamin D, ng/mL, 15, 55; bicarbonate, mmol/L, 22, 36"""
_HISTORY = """
    hypertension, 30; diabetes, 18; smoking history, 45; past malignancy, 6; CMV positive, 55; EBV positive, 88;
    hepatitis B core antibody, 4; hepatitis C antibody, 3"""
_RECIPIENT_HISTORY = """
    on a ventilator, 10; on ECMO, 4; in intensive care, 13; on steroids, 42; prior transplant, 4;
    prior chest surgery, 14; prior transfusion, 6; prior dialysis, 2; peptic ulcer, 5; reflux, 40;
    osteoporosis, 25; coronary disease, 12; prior stroke, 2; resistant infection, 6; tracheostomy, 3;
    pulmonary embolism, 4"""
_DONOR_HISTORY = """
    abnormal chest X-ray, 45; abnormal bronchoscopy, 24; lung infection, 40; on inotropes, 48;
    given steroids, 72; given diuretics, 58; heavy alcohol use, 15; cocaine use, 14; cardiac arrest, 9;
    circulatory death, 6"""


def lung_transplants(n_rows: int = 3684, seed: int = 0) -> Made:
    cohort = Simulation(n_rows, seed)
    for person, ages in (("Recipient", "30, 72"), ("Donor", "18, 60")):
        cohort.numbers(f"age, years, {ages}", person)
        cohort.category(f"{person} sex", {"Female": 42, "Male": 58})
        cohort.category(f"{person} blood group", {"O": 46, "A": 38, "B": 12, "AB": 4})
        cohort.numbers(_BLOOD, person, missing=0.03)
        cohort.flags(_HISTORY, person)
    cohort.numbers(_RECIPIENT, "Recipient", missing=0.05)
    cohort.flags(_RECIPIENT_HISTORY, "Recipient")
    cohort.category(
        "Recipient diagnosis", {"COPD": 30, "Fibrosis": 45, "Cystic fibrosis": 15, "Vascular": 10}
    )
    cohort.numbers("PaO2/FiO2, mmHg, 270, 580; days ventilated, days, 1, 9; PEEP, cmH2O, 4, 10", "Donor")
    cohort.numbers("temperature, C, 35.6, 38.4; lactate, mmol/L, 0.6, 5", "Donor")
    cohort.flags(_DONOR_HISTORY, "Donor")
    cohort.category("Donor cause of death", {"Head injury": 42, "Stroke": 33, "Anoxia": 22, "Other": 3})
    cohort.numbers(
        "ischaemic time, hours, 2.6, 8.5; transport distance, km, 15, 900; lung size ratio, , 0.8, 1.25"
    )
    cohort.flags("double lung, 68; bypass planned, 35; ex vivo perfusion, 6; positive crossmatch, 5")
    for locus in ("A", "B", "DR"):
        cohort.category(f"HLA-{locus} mismatches", {"0": 6, "1": 38, "2": 56})
    cohort.category("Allocation", {"Local": 45, "Regional": 25, "National": 30})

    classes = ("Independent", "Some assistance", "Total assistance")
    cohort.columns["Functional status"] = cohort.outcome(TRUE_EFFECTS, dict.fromkeys(classes, 1))
    outcome = Outcome(
        column="Functional status", event=classes[2], label="needing total assistance", ordered=True
    )
    name = "synthetic-lung.csv"
    return {name: cohort.table()}, Recipe(source=cohort.source(name), outcome=outcome)
