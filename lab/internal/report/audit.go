package report

import (
	"html/template"

	"github.com/basin/basin/lab/present"
)

var auditFuncs = template.FuncMap{"pools": present.Pools, "unpooled": present.Unpooled, "auditNotes": present.AuditNotes}
