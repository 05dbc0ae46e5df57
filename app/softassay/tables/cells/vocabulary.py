"""Words that historians, laboratories and spreadsheets write. Each pattern matches a whole cell."""

import re


def _any_of(pattern: str) -> re.Pattern[str]:
    return re.compile(f"(?:{pattern})", re.IGNORECASE)


# These mean "no value" in a column of any kind.
NO_VALUE = _any_of(r"(?-i:NA)|n/a|nan|nat|null|<na>|\\N|\?+|#[^\W\d][\w/ ]*[!?]|#n/?[av]|#{3,}")

# These mean it among numbers and times only: `Bad` can be a class, and `-` a level.
STATUS = _any_of(
    r"[-–—−.*/]+|[-+]?(inf|infinity|∞)|-?1\.#(inf|ind|qnan)\d*|\[-?\d+\].*|err(or)?[ :]*\d*|n\.? ?[ad]\.?"
    r"|none|<\s*[a-z.]+|bdl|bad([ _].*|(?-i:[A-Z]\w+))?|i/o timeout|time ?out|shut ?down"
    r"|no (good )?(data|sample|result|value)|pt created"
    r"|(comm|calc|scan|unit|equip) (fail(ed|ure)?|off|down|timeout)|(over|under) ?(range|flow)"
    r"|intf shut|arc off-line|configure|not connect(ed)?|out of serv(ice)?|off-?line|invalid|missing|pending"
)

TOTAL = _any_of(
    r"((grand|sub|daily|monthly)[- ]?)?(totals?|sum|average|avg|mean|median|min(imum)?|max(imum)?|count"
    r"|std\.? ?dev|summe|gesamt|mittel(wert)?|moyenne|somme|totale|i alt|limit|grenzwert"
    r"|итого|всего|среднее|[合总小]计|平均值?)( values?| of .*| ?\(.*\))?[.:]?"
)
# In place of a time or a number, "Average March" is a total too.
NAMED_TOTAL = _any_of(rf"{TOTAL.pattern}( .*)?")

# A logger writes its own events, such as $RT_OFF$, where a tag's name would stand.
LOGGER_EVENT = r"^\$\w+\$$"

UNIT = _any_of(
    r"[(\[].*[)\]]|[^(\[]{0,12}[°º%‰³²µμ℃].{0,16}|[-–1]|\S{1,8} ?/ ?\S{1,8}( .*)?"
    r"|deg ?[cfk]?|pp[mb]v?d?|units?|einheit|单位"
    r"|[mkhg]?(pa|bar|w|wh|v|a|g|j|m|l|s|hz|n)[ag]?|[ckfth]|[nu]g|psi[ag]?|rpm|min|sec"
    r"|n?m3|cm|ph|ntu|mmh2o|pct|utc"
    r"|(dd|mm|yy|hh)[dmyhs./: -]+"
)

# Unlike UNIT, this takes no status text or single letter for a unit.
SURE_UNIT = _any_of(
    r"[(\[]?([°º][cf]|deg ?[cf]|℃|(vol\.? ?-?)?%|pp[mb]v?d?|[mkh]?(pa|bar)[ag]?|psi[ag]?|[mk]wh?"
    r"|([fpnuµμmk]?g|t|lbs?|n?m[3³])( [\w-]*teq)? ?/ ?\S{1,8})[)\]]?"
)

TIME_NAME = _any_of(
    r"(.*[^a-z])?(date[ _]?time|time ?stamp|time|date|(uhr)?zeit|zeitstempel|datum|tid|heure|fecha|hora)"
    r"([^a-z].*)?"
    r"|.*((?-i:[a-z](Time|Date))|время|дата|时间|日期).*|ts|day|start|end"
)
TIME_OF_DAY_NAME = _any_of(r"(time([ _]of[ _]day)?|(uhr)?zeit|heure|hora|tid|время|时间)(,.*| ?\(.*\))?")
HOUR_NAME = _any_of(r"(op_)?(hour|hr|stunde)([ _]?(of[ _]day|beginning|ending))?(,.*| ?\(.*\))?|he")
MINUTE_NAME = _any_of(r"min(ute[ns]?)?")
ENDING_NAME = _any_of(r".*(hour|period|interval|time)[ _]?ending.*|he|(period|interval)[ _]?end.*")
ZONE_NAME = _any_of(r"time[ _]?zone|tz|utc[ _]?offset|zeitzone")
SAMPLE_NAME = _any_of(
    r"(sample|probe|batch|lab|run)[ _-]?(id|name|n[or]\.?|number)|sample|probe|batch|id|name"
)
# Rows with one time that differ in such a column describe different things.
PLACE_NAME = _any_of(
    r"(unit|line|boiler|furnace|stack|plant|facility|site|station|linie|kessel|anlage)"
    r"[ _-]?(id|name|n[or]\.?)?"
)
CLOCK_NAME = _any_of(r".*(time|zeit|start|begin|end|stop|время|时间).*|from|to|until|von|bis")
END_NAME = _any_of(r"(sampl\w+ )?(ende?|stop)([ _]?time)?|to|until|bis")
DURATION_NAME = _any_of(
    r".*(duration|dauer|elapsed|length|residence|(run|up|operating|running)[ _]?time|时长).*"
)

TAG_NAME = _any_of(
    r"(tag|point|item|var|variable|signal|sensor|channel|parameter)[ _]?(name|path)?|тег|位号|测点"
)
VAGUE_TAG_NAME = _any_of(r"name|(tag|point|item|sensor)[ _]?(id|index)|analyte|messstelle")
VALUE_NAME = _any_of(
    r"(var|tag|real|_)?[ _]?val(ue)?|reading|result|conc(entration|\.)?|(mess)?wert|значение|数?值"
)
QUALITY_NAME = _any_of(
    r"(opc|data)?[ _]?(quality|integrity)[ _]?(code|flag)?|(result|sample|data)?[ _]?status[ _]?(code|flag)?"
    r"|(is)?[ _]?(good|valid(ity)?)|q[ac][ _]?(code|flag)?|qualität|качество|质量"
)
STATE_NAME = _any_of(r"(.*[\W_])?state")
UNIT_NAME = _any_of(r"(eng(ineering)?)?[ _]?units?|uom|einheit|单位")
BOOKKEEPING_NAME = _any_of(r".*(id|index|time|source|type|flags?|quality|detail|millitm).*|column_\d+")
GOOD_QUALITY = _any_of(
    r"192(\.0+)?|good.*|ok|true|valid(ated)?|normal|gut|verified|approved|accepted|released|final|authori[sz]ed"
)
# These take a reading or a result back, under whatever name their column goes. They are searched for.
DISOWNED = _any_of(
    r"(?<!not )\b(invalid(ated)?|ungültig|retracted|rejected|cancell?ed|storniert|void|withdrawn|superseded"
    r"|questionable|doubtful|suspect|substituted?)\b|^(cal(ibrati(on|ng))?|bad|uncertain)$"
)
# Under such a name, True is the bad status.
DOUBT_NAME = _any_of(r"(is)?[ _]?(questionable|suspect|invalid)")
# A lab writes "Fail" beside a true result that is over its limit.
BAD_QUALITY = _any_of(
    r"(bad|uncertain|fail[eu]|fault|not? ).*|false|schlecht"
    rf"|maint(enance)?|.*{DISOWNED.pattern}.*"
)
VERDICT = _any_of(r"(pass|fail|exceed|over|above|below|high|low).*")

FLAG_NAME = _any_of(
    r"(.*[\W_]|.*(?-i:[a-z](?=[A-Z])))?(flags?|qual(ifiers?)?|sign|prefix|censor(ed|ing)?|remarks?"
    r"|comments?|notes?|status|vorzeichen|bemerkung)([\W_].*)?"
)
ND = _any_of(r"n\.? ?d\.?")
BELOW_LIMIT = _any_of(
    r"<=?|≤|(<=?|≤|below ) ?(lo[dqr]|[mr]?dl|rl|bg|nw?g|(detection|reporting) limit)|b[dq]l"
    rf"|{ND.pattern}|not detected|non-?detect"
)
# What a lab may write before the 0.005 of <0.005.
BEFORE_LIMIT = _any_of(
    rf"((detected|traces?|present)[ ,]*(but )?|({BELOW_LIMIT.pattern}|n\.n\.)[ ,]*(?=[(<≤]))?"
    r"(\(?[<≤] ?([a-z]{2,3}[ =:]*\(?)?|(?<=.)\(|less than|below|unter)"
)
LIMIT_NAME = _any_of(r"(lo[dqr]|[emr]?dl|rl|bg|nw?g|(detection|reporting) limit)( ?[(\[].*)?")
ABOVE_LIMIT = _any_of(r"(>=?|≥) ?(range|uloq)?")
# Beside such a column, a < says that the result complies, and not that it went undetected.
PERMIT_NAME = _any_of(r"(?!.*(detect|quanti|report)).*(limit|grenzwert|complian|\belv\b|\bspec\b).*")
# Numbers in a lab sheet that are no results.
BESIDE_RESULT_NAME = _any_of(
    r"(.*[\W_])?(lo[dqr]|[mr]?dl|rl|limit|uncertainty|dilution|id|no|nr|number)([\W_].*)?|sample|probe|run"
)
