"""Columns whose names say that they were recorded after the moment of prediction."""

import re
from fnmatch import fnmatchcase

from engine.cohort.metadata import Exclusion
from engine.text import words

_UNOS_AFTER_TRANSPLANT = """
    PTIME PSTATUS GTIME GSTATUS PX_STAT PX_STAT_DATE COMPOSITE_DEATH_DATE DEATH_DATE SSDMF_DEATH_DATE
    COD COD2 COD3 COD_OSTXT COD[23]_OSTXT GRF_STAT GRF_FAIL_DATE GRF_FAIL_CAUSE* RETXDATE LASTFUNO LOS
    DISCHARGE_DATE TRTREJ1Y TRTREJ6M* ACUTE_REJ_EPI REJ_ACUTE REJ_CHRONIC POST_TX_VENT_SUPPORT REINTUBATED
    PRI_GRF_FAIL PRI_NON_FUNC VASC_THROMB HEPATIC_ART_THROM RECUR_DISEASE
    PX_NON_COMPL DIS_ALKPHOS DIS_SGOT ANTI_VIRAL PST_* *_TRF FIRST_WK_DIAL CREAT6M CREAT1Y DWFG RESUM_MAINT_DIAL*
    REJ_BIOPSY REJCNF REJTRT REJ_HYPER GRF_THROMB GRF_VASC_THROMB SURG_COMPL UROL_COMPL CREAT_DECL25 PROD_URINE24
    MRCREATG ANAST_LK COMPL_ABSC HEP_DENOVO HEP_RECUR DIFFUSE_CHOLANG HEPATIC_OUT_OBS OTHER_VASC_THROMB
    PORTAL_VEIN_THROM *_72HOURS
""".split()  # noqa: SIM905
# Ordinary words, which mean a later complication only in the registry's own files.
_UNOS_ONLY = ("BILIARY", "INFECT", "SERUM_CREAT", "BK_VIRUS", "BLEED", "PANCREATIT")
_UNOS_KEYS = ("PT_CODE", "TRR_ID_CODE", "PSTATUS", "GSTATUS", "GSTATUS_KI", "FUNC_STAT_TRF")

_SPAN = "time|days?|weeks?|months?|years?|yrs?"
_FOLLOW_UP = re.compile(
    rf"""^(time|[fos]u?time|tte|t\ ?surv|surv\ ?t|(os|pfs|dfs|rfs|efs|fu|surv|event)(\ ?({_SPAN}))?)$
    | \b(os|pfs|dfs|rfs|efs|surv)\ ?(status|event|{_SPAN})\b | \b({_SPAN})\ (of\ )?(fu|os|surv)$
    | follow\ ?up | \b({_SPAN})\ followed\b | \bsurvival | \b(graft|patient)\ surv\b
    | length\ ?of\ ?(\w+\ )?stay | \b(icu|hosp)?los\b(?!\ angeles)
    | \blast\ (contact|seen)\b | \b({_SPAN})\ (alive|survived)\b
    | \b({_SPAN})\ (to|until|of)\ (\w+\ )?(death|event|failure|loss|discharge|censor\w*)\b""",
    re.VERBOSE,
)
_DEATH = re.compile(
    r"""\b(deaths?|die[ds]|dead(?!\ ?space)|mort(ality)?|alive|survive[ds]|survivors?|vital\ ?status|dod)\b
    | \bexpired?(\ flag)?$ | ^dth | ^death""",
    re.VERBOSE,
)
DATE = re.compile(r"^(?!age\b).*(\bdate\b|((?<!candi)(?<!vali)(?<!se)(?<!man)(?<!u)date|dte|\bdt)$)|^dob$")
# Dates such as birthdays and deaths are never the moment of prediction.
NOT_TIME_ZERO = re.compile(r"birth|dob|death|died|dth|discharge|follow|last|fail")
_AFTERWARDS = re.compile(r"\b(discharged?|follow ?up|post ?(op\w*|tx|transplant\w*)|pod \d+)\b")
_AFTERMATH = re.compile(
    r"""^(status|event|t?cens(or(ed|ing)?)?|deceased|recur|relap|reject|[a-z]{1,2}time|t\ [12]|t?stop|exit)$
    | ^([dfs]\ time|[a-z]los|transplant(ed)?)$
    | \b(outcome|relapsed?|recurrence|recovery|engraftment|rejection|complications?|disposition
    | readmi\w+|re\ ?transplant\w*|re\ ?operat\w+|graft\ (failure|failed|loss|lost|status)|dgf|delayed\ graft
    | time\ to|(icu|hospital|ventilator|vent)\ (free\ )?(days|stay)|days\ in\ (icu|hospital))\b | gv\ ?hd""",
    re.VERBOSE,
)
# Words that put a column before the prediction, or make it about someone else.
_BEFOREHAND = re.compile(
    r"\b(donor|donation|don|cad|brain|circulatory|family|prior|previous|prev|history|hx|pre|preop\w*|baseline"
    r"|waiting|waitlist)\b"
)
# A score of the risk of death is no record of death, but a score taken at discharge is still too late.
_FORECAST = re.compile(r"\b(predicted|estimated|expected|risk|score|index|probability)\b")


def is_unos_file(names: list[str]) -> bool:
    return any(name.upper() in _UNOS_KEYS for name in names)


def names_follow_up(name: str) -> bool:
    spelt = words(name)
    return bool(_FOLLOW_UP.search(spelt) or re.fullmatch(r"[a-z]{1,2} ?time|t ?[12]|t?stop|exit", spelt))


def suspect_by_name(name: str, unos: bool) -> Exclusion | None:
    code = re.sub(r"_(KI|PA)$", "", words(name).upper().replace(" ", "_"))
    spelt = re.sub(r"(?<=[a-z])(?=\d)|(?<=\d)(?=[a-z])", " ", words(name))
    fields = (*_UNOS_AFTER_TRANSPLANT, *(_UNOS_ONLY if unos else ()))
    if any(fnmatchcase(code, field) for field in fields):
        return Exclusion(column=name, reason="It is a registry field recorded after transplant.", kind="leak")
    if DATE.search(spelt) and code != "CALC_LAS_LISTDATE":
        return Exclusion(column=name, reason="Its name says that it is a date.", kind="leak")
    if _BEFOREHAND.search(spelt) or code == "SUD_DEATH":
        return None
    forecast = _FORECAST.search(spelt)
    if _DEATH.search(spelt) and not forecast:
        return Exclusion(column=name, reason="Its name says that it records death or survival.", kind="leak")
    if _FOLLOW_UP.search(spelt) and not forecast:
        reason = "Its name says that it is follow-up, which is known only afterwards."
        return Exclusion(column=name, reason=reason, kind="leak")
    if _AFTERWARDS.search(spelt) or (_AFTERMATH.search(spelt) and not forecast):
        reason = "Its name suggests that it happens after the prediction is made."
        return Exclusion(column=name, reason=reason, kind="question")
    return None
